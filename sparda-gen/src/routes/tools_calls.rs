//! Finds the calls of `sparda::tools!()`, which say that a package is where the tools belong.

use proc_macro2::{
    TokenStream,
    TokenTree::{Group, Ident, Punct},
};
use syn::{
    spanned::Spanned,
    visit::{self, Visit},
};

use crate::{
    diagnostic::Location,
    load::{CrateId, ModuleId, Program, cfg},
    resolve::{Namespace, Res},
};

/// Where a crate calls `sparda::tools!()`, outside tests.
pub(super) fn tools_calls(program: &Program, krate: CrateId) -> Vec<Location> {
    if program[program[krate].package].dependencies.iter().all(|it| it.package != "sparda") {
        return Vec::new();
    }
    let modules = program.modules_where(krate, |text| {
        text.contains("tools") && text.contains("sparda") || text.contains("tools!")
    });
    let found = modules.into_iter().flat_map(|module| {
        let mut finder = Finder { program, module, found: Vec::new() };
        program.defs(module).iter().for_each(|&def| finder.visit_item(&program[def].item));
        finder.found
    });
    found.collect()
}

struct Finder<'p> {
    program: &'p Program,
    module: ModuleId,
    found: Vec<Location>,
}

impl<'p> Visit<'p> for Finder<'p> {
    fn visit_block(&mut self, block: &'p syn::Block) {
        let outer = self.module;
        self.module = self.program.block_scope(outer, block);
        visit::visit_block(self, block);
        self.module = outer;
    }

    fn visit_item_fn(&mut self, function: &'p syn::ItemFn) {
        if cfg::conditions(&function.attrs, self.program[self.module].krate).is_some() {
            self.visit_block(&function.block);
        }
    }

    fn visit_macro(&mut self, mac: &'p syn::Macro) {
        match self.program.resolve(self.module, &mac.path, Namespace::Macro) {
            Some(Res::External(path)) if path.is("sparda", "tools") => {
                self.found.extend(self.program.location(mac.span()));
            }
            _ => self.visit_input(mac.tokens.clone()),
        }
    }
}

impl Finder<'_> {
    /// Looks inside another macro's input, such as that of `select!`.
    fn visit_input(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (index, token) in tokens.iter().enumerate() {
            match (token, tokens.get(index + 1)) {
                (Group(group), _) => self.visit_input(group.stream()),
                (Ident(name), Some(Punct(bang))) if name == "tools" && bang.as_char() == '!' => {
                    self.found.extend(self.program.location(name.span()));
                }
                _ => {}
            }
        }
    }
}
