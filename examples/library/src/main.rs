//! A lending library on Rocket. Anyone may browse; borrowing takes a card, which is
//! `Authorization: Bearer card-1` or `card-2`, for agents as for anyone else.

// Rocket's attributes re-export a macro for each handler.
#![allow(unreachable_pub)]

use parking_lot::Mutex;
use rocket::{
    Request, State, delete, get,
    http::Status,
    launch, post,
    request::{FromRequest, Outcome},
    routes,
    serde::json::Json,
};
use serde::Serialize;

type Shelf = Mutex<Vec<Book>>;
type Refusal = (Status, &'static str);

#[launch]
fn rocket() -> _ {
    rocket::build()
        .attach(sparda::rocket::fairing(sparda::tools!()))
        .manage(Shelf::new(catalogue()))
        .mount("/books", routes![search, fetch, borrow, give_back])
}

#[derive(Clone, Serialize)]
struct Book {
    id: u32,
    title: &'static str,
    author: &'static str,
    /// The card that it is lent to.
    lent_to: Option<u32>,
}

fn catalogue() -> Vec<Book> {
    let books = [
        ("Frankenstein", "Mary Shelley"),
        ("Middlemarch", "George Eliot"),
        ("Persuasion", "Jane Austen"),
    ];
    let book = |(id, (title, author))| Book { id, title, author, lent_to: None };
    (1..).zip(books).map(book).collect()
}

struct Card(u32);

#[rocket::async_trait]
impl<'r> FromRequest<'r> for Card {
    type Error = ();

    async fn from_request(request: &'r Request<'_>) -> Outcome<Self, ()> {
        match request.headers().get_one("authorization") {
            Some("Bearer card-1") => Outcome::Success(Self(1)),
            Some("Bearer card-2") => Outcome::Success(Self(2)),
            _ => Outcome::Error((Status::Unauthorized, ())),
        }
    }
}

/// Find books by a word of their title or author, or list them all.
#[sparda::tool]
#[get("/?<word>")]
fn search(shelf: &State<Shelf>, word: Option<&str>) -> Json<Vec<Book>> {
    let word = word.unwrap_or_default().to_lowercase();
    let has_word =
        |book: &&Book| [book.title, book.author].join(" ").to_lowercase().contains(&word);
    Json(shelf.lock().iter().filter(has_word).cloned().collect())
}

/// Fetch one book.
#[sparda::tool]
#[get("/<id>")]
fn fetch(shelf: &State<Shelf>, id: u32) -> Option<Json<Book>> {
    shelf.lock().iter().find(|book| book.id == id).cloned().map(Json)
}

/// Borrow a book on the caller's card.
#[sparda::tool]
#[post("/<id>/loan")]
fn borrow(shelf: &State<Shelf>, card: Card, id: u32) -> Result<Json<Book>, Refusal> {
    hand_over(shelf, id, None, Some(card.0))
}

/// Return a book that the caller has borrowed.
#[sparda::tool]
#[delete("/<id>/loan")]
fn give_back(shelf: &State<Shelf>, card: Card, id: u32) -> Result<Json<Book>, Refusal> {
    hand_over(shelf, id, Some(card.0), None)
}

/// Passes a book from one card to another, where `None` is the library itself.
fn hand_over(
    shelf: &Shelf,
    id: u32,
    from: Option<u32>,
    to: Option<u32>,
) -> Result<Json<Book>, Refusal> {
    let mut shelf = shelf.lock();
    let book = shelf.iter_mut().find(|book| book.id == id);
    let book = book.ok_or((Status::NotFound, "no such book"))?;
    if book.lent_to != from {
        return Err((Status::Conflict, "someone else has this book"));
    }
    book.lent_to = to;
    Ok(Json(book.clone()))
}
