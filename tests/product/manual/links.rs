//! Links between the pages, and to the code.

use std::path::Path;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{markdown, pages, parse};

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    // Rustdoc checks its own.
    for page in pages().iter().filter(|page| page.extension().is_some_and(|it| it == "md")) {
        for event in parse(&markdown(page)) {
            let Event::Start(Tag::Link { dest_url: link, .. } | Tag::Image { dest_url: link, .. }) =
                event
            else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let leads = link.starts_with("https://")
                || target.exists()
                    && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(leads, "{} links to {link}", page.display());
        }
    }
}

/// As GitHub makes them from headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in parse(&markdown(page)) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let kept = words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
                anchors.push(kept.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}
