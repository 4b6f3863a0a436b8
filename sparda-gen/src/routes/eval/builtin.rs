//! The parts of the standard library that routing code leans on.

use super::{Call, Evaluator, Guard, Value, Weight, lazy::Work, value::List};
use crate::routes::vocabulary::Shape;

/// Whether a method gives back what it is called on, as far as routing can tell.
pub(super) fn is_transparent(name: &str) -> bool {
    const NAMES: &str = "as_deref as_mut as_ref as_slice as_str boxed boxed_local borrow clone cloned collect context \
        copied deref expect in_current_span inspect inspect_err instrument into into_boxed_str into_inner into_iter \
        into_owned into_vec iter iter_mut leak map_err ok ok_or ok_or_else take to_owned to_string to_vec transpose \
        try_into unwrap with_context wrap_err wrap_err_with drain";
    NAMES.split(' ').any(|it| it == name)
}

/// Whether a method is called for what it does to a list or string.
pub(super) fn is_mutator(name: &str) -> bool {
    matches!(name, "push" | "push_str" | "append" | "extend" | "extend_from_slice" | "insert")
}

impl<'p> Evaluator<'p> {
    /// A function that is known by how it is written, with no need to resolve it.
    pub(super) fn standard_function(
        &mut self,
        path: &[&str],
        call: &Call<'p>,
    ) -> Option<Value<'p>> {
        Some(match path {
            [.., "Some" | "Ok"]
            | [.., "Box" | "Arc" | "Rc", "new" | "pin" | "clone" | "leak"]
            | [.., "String" | "Vec" | "Cow", "from" | "from_iter" | "Borrowed" | "Owned"] => {
                call.argument(0)
            }
            [.., "Err"] => Value::Failed,
            [.., "Vec", "new" | "with_capacity"] => Value::list(Vec::new()),
            [.., "String", "new"] => self.literal(""),
            [.., "LazyLock" | "LazyCell" | "Lazy", "new"] => {
                Work::Call(call.argument(0), call.with(Vec::new())).later()
            }
            [.., "mem", "take" | "replace"] => self.read(call.argument(0)),
            [.., "process", "exit"] => self.leave(super::flow::Exit::Function, Value::Failed),
            _ => return None,
        })
    }

    /// A method of options, lists or strings. `value` is what `receiver` holds.
    pub(super) fn standard_method(
        &mut self,
        receiver: &Value<'p>,
        value: &Value<'p>,
        call: &Call<'p>,
    ) -> Option<Value<'p>> {
        let (name, first) = (&*call.name, call.argument(0));
        let assign = |this: &mut Self, new| {
            if let Value::Place(place) = receiver {
                this.write(place, new);
            }
            Some(Value::default())
        };
        match (value, name) {
            (Value::List(list), "push") => {
                assign(self, Value::list([&list.items[..], &[(Guard::default(), first)]].concat()))
            }
            (Value::List(list), "insert") => assign(
                self,
                Value::list([&list.items[..], &[(Guard::default(), call.argument(1))]].concat()),
            ),
            (_, "push") if first.weight() == Weight::Routes => {
                assign(self, Value::list_of([value.clone(), first]))
            }
            (Value::List(_), "extend" | "extend_from_slice" | "append") => {
                let joined = self
                    .flatten(vec![(Guard::default(), value.clone()), (Guard::default(), first)]);
                assign(self, joined)
            }
            (_, "extend" | "append") if self.weight(&first) == Weight::Routes => {
                let first = self.read(first);
                assign(self, Value::list_of([value.clone(), first]))
            }
            (Value::Text(_), "push" | "push_str" | "write_str" | "pad") => {
                let longer = self.concatenate(&[value.clone(), first], call);
                assign(self, longer)
            }
            (Value::Text(_), "fmt") => Some(self.dispatch(
                first,
                &Call { name: "push".into(), ..call.with(vec![value.clone()]) },
                None,
            )),
            (Value::List(list), _) if !is_transparent(name) => self.list_method(list, call),
            (Value::Text(text), _) if let Some(result) = self.text_method(text, call) => {
                Some(result)
            }
            (Value::External(_) | Value::Foreign(_), "or" | "and") => {
                Some(Value::list_of([value.clone(), first]))
            }
            // The function is given the builder itself, and changes it in place.
            (Value::Router(it), "map") if it.builder.shape == Shape::InPlace => {
                self.invoke(first, &call.with(vec![receiver.clone()]));
                Some(receiver.clone())
            }
            (_, "then" | "then_some") => {
                let guard = Guard::words("a test at run time");
                let some = |this: &mut Self| {
                    if name == "then" { this.invoke(first, &call.with(Vec::new())) } else { first }
                };
                Some(match value {
                    Value::Bool(true) => some(self),
                    Value::Bool(false) => Value::Absent,
                    _ => self.branch(&guard, some, |_| Value::Absent),
                })
            }
            (Value::Absent, "unwrap_or_default") => Some(Value::list(Vec::new())),
            (_, "unwrap_or_default") => Some(value.clone()),
            _ if is_transparent(name) => Some(value.clone()),
            _ => self.option_method(value, call),
        }
    }

    fn option_method(&mut self, value: &Value<'p>, call: &Call<'p>) -> Option<Value<'p>> {
        let present = self.is_present(value.clone());
        let apply = |this: &mut Self, index, arguments| {
            this.invoke(call.argument(index), &call.with(arguments))
        };
        let mapped = |this: &mut Self, index| {
            let inner = match this.present(value.clone()) {
                unknown @ (Value::Unknown(_) | Value::Foreign(_)) => Value::derived([&unknown]),
                inner => inner,
            };
            apply(this, index, vec![inner])
        };
        let some = |this: &mut Self| match &*call.name {
            "map" | "and_then" | "for_each" | "filter_map" | "flat_map" => mapped(this, 0),
            "map_or" | "map_or_else" => mapped(this, 1),
            "fold" => apply(this, 1, vec![call.argument(0), Value::derived([value])]),
            _ => this.present(value.clone()),
        };
        let none = |this: &mut Self| match &*call.name {
            "unwrap_or" | "map_or" | "fold" => call.argument(0),
            "unwrap_or_else" | "map_or_else" => apply(this, 0, Vec::new()),
            _ => Value::Absent,
        };
        match &*call.name {
            "is_some" => Some(Value::Bool(present?)),
            "is_none" => Some(Value::Bool(!present?)),
            // A setting with a default is still a setting.
            "unwrap_or" | "unwrap_or_else"
                if matches!(value, Value::Unknown(_) | Value::Foreign(_))
                    && !self.takes_routes(call) =>
            {
                Some(value.clone())
            }
            "map" | "and_then" | "map_or" | "map_or_else" | "unwrap_or" | "unwrap_or_else"
            | "for_each" | "filter_map" | "flat_map" | "fold" => Some(match present {
                Some(true) => some(self),
                Some(false) => none(self),
                None => self.branch(&Guard::words("a value is present at run time"), some, none),
            }),
            _ => None,
        }
    }

    fn list_method(&mut self, list: &List<'p>, call: &Call<'p>) -> Option<Value<'p>> {
        let (items, first) = (list.items.clone(), call.argument(0));
        self.spend(items.len());
        let map = |this: &mut Self| {
            let results = items.iter().map(|(guard, item)| {
                (
                    guard.clone(),
                    this.guarded(guard, |this| {
                        this.invoke(first.clone(), &call.with(vec![item.clone()]))
                    }),
                )
            });
            results.collect::<Vec<_>>()
        };
        Some(match &*call.name {
            "is_empty" if items.iter().all(|(guard, _)| guard.is_always()) => {
                Value::Bool(items.is_empty())
            }
            "map" | "for_each" | "filter_map" => Value::list(map(self)),
            "flat_map" => {
                let lists = map(self);
                self.flatten(lists)
            }
            "filter" => {
                let kept = Guard::words("a filter at run time");
                Value::list(
                    items.into_iter().map(|(guard, item)| (guard.and(&kept), item)).collect(),
                )
            }
            "enumerate" => {
                let numbered = items.into_iter().enumerate().map(|(index, (guard, item))| {
                    (guard, Value::tuple([self.literal(&index.to_string()), item]))
                });
                Value::list(numbered.collect())
            }
            "flatten" => self.flatten(items),
            "chain" | "or" | "and" => self
                .flatten(vec![(Guard::default(), Value::list(items)), (Guard::default(), first)]),
            "fold" => items.into_iter().fold(first, |sum, (guard, item)| {
                let step = call.with(vec![sum.clone(), item]);
                self.branch(&guard, |this| this.invoke(call.argument(1), &step), |_| sum)
            }),
            "reduce" => {
                let ((_, start), rest) = items.split_first()?;
                let fold = Call { name: "fold".into(), ..call.with(vec![start.clone(), first]) };
                self.dispatch(Value::list(rest.to_vec()), &fold, None)
            }
            "concat" | "join" => {
                let forced: Vec<_> = items
                    .into_iter()
                    .map(|(guard, item)| (guard, self.force(item, None)))
                    .collect();
                if forced.iter().any(|(_, item)| matches!(item, Value::List(_))) {
                    return Some(self.flatten(forced));
                }
                let separator = call.arguments.first();
                let parts = forced
                    .into_iter()
                    .flat_map(|(_, item)| separator.cloned().into_iter().chain([item]));
                self.concatenate(&parts.skip(call.arguments.len()).collect::<Vec<_>>(), call)
            }
            "index" => {
                let Value::Text(index) = self.force(first, None) else {
                    return Some(Value::default());
                };
                items.get(index.string.parse::<usize>().ok()?)?.1.clone()
            }
            _ => return None,
        })
    }

    /// The elements of some lists. What is not known to be a list stands for its own elements.
    fn flatten(&mut self, lists: Vec<(Guard, Value<'p>)>) -> Value<'p> {
        let mut items = Vec::new();
        for (outer, list) in lists {
            for (guard, list) in self.alternatives(list, None) {
                let guard = outer.and(&guard);
                match list {
                    Value::List(list) if self.spend(list.items.len()) => {
                        items.extend(
                            list.items.iter().map(|(inner, item)| (guard.and(inner), item.clone())),
                        );
                    }
                    Value::Absent | Value::Failed => {}
                    other => items.push((guard, other)),
                }
            }
        }
        Value::list(items)
    }
}
