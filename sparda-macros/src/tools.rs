//! `sparda::tools!()`.

use std::{env, path::Path};

use proc_macro2::TokenStream;
use quote::quote;
use sparda_core::{
    config::{self, Auth, Config},
    syntax::{self, GENERATED_FILE},
};

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    if let Some(token) = input.into_iter().next() {
        let message = "`tools!()` takes no arguments; its settings are in sparda.json";
        let error = syn::Error::new(token.span(), message).into_compile_error();
        let tools = no_tools();
        return quote!({ #error #tools });
    }
    let Ok(package) = env::var("CARGO_MANIFEST_DIR") else {
        return failure("`tools!()` needs CARGO_MANIFEST_DIR, which cargo sets");
    };
    let checked = syntax::check(Path::new(&package));
    let config = match checked.outcome {
        Ok(config) => config,
        Err(message) => return failure(&message),
    };

    let path = |relative: &str| format!("{package}/{relative}");
    let sources = checked.sources.iter().map(|source| path(source));
    let (generated, config_file) = (path(GENERATED_FILE), path(config::FILE_NAME));
    let files = config.docs.values().chain(config.templates.values()).map(|relative| {
        let file = path(relative);
        quote!((#relative, ::core::include_str!(#file)))
    });
    let features = required_features(&config);
    let templates = (!config.templates.is_empty()).then(|| quote!(.__with_templates()));
    quote!({
        // rustc expands a macro again only when a file that it has read changes. Unused constants
        // make it read them, and put nothing in the binary.
        #(const _: &[u8] = ::core::include_bytes!(#sources);)*
        #features
        mod __sparda_tools {
            ::core::include!(#generated);
        }
        ::sparda::Tools::__new(
            __sparda_tools::MANIFEST,
            ::core::include_str!(#config_file),
            &[#(#files),*],
        )
        #templates
    })
}

fn required_features(config: &Config) -> TokenStream {
    let settings = [
        (config.auth == Auth::Oauth, "`\"auth\": \"oauth\"`", "oauth", quote!(OAUTH)),
        (!config.upstreams.is_empty(), "`upstreams`", "upstreams", quote!(UPSTREAMS)),
    ];
    let in_use = settings.into_iter().filter(|(is_set, ..)| *is_set);
    let assertions = in_use.map(|(_, setting, feature, flag)| {
        let message = format!(
            "{setting} in sparda.json needs the `{feature}` feature of the `sparda` crate; \
             run `cargo add sparda --features {feature}`"
        );
        quote!(const _: () = if !::sparda::__features::#flag { ::core::panic!(#message) };)
    });
    assertions.collect()
}

/// One error, and still a value of the right type. rust-analyzer keeps an expansion until the
/// call itself is edited, so it would show the error long after `gen`; its `cargo check` does not.
fn failure(message: &str) -> TokenStream {
    let tools = no_tools();
    quote!({
        #[allow(unexpected_cfgs)]
        const _: () = {
            #[cfg(not(rust_analyzer))]
            ::core::compile_error!(#message);
        };
        #tools
    })
}

fn no_tools() -> TokenStream {
    quote!(::sparda::Tools::__new(::sparda::manifest::Manifest::EMPTY, "", &[]))
}
