PRAGMA user_version = 1;

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE COLLATE NOCASE,
    phone TEXT,
    role TEXT NOT NULL
) STRICT;

CREATE TABLE tokens (
    user_id INTEGER PRIMARY KEY REFERENCES users,
    hash BLOB NOT NULL UNIQUE
) STRICT;

CREATE TABLE products (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    category TEXT NOT NULL,
    price_cents INTEGER NOT NULL,
    weight_grams INTEGER NOT NULL,
    stock INTEGER NOT NULL DEFAULT 0 CHECK (stock >= 0)
) STRICT;

CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    customer_id INTEGER NOT NULL REFERENCES users,
    status TEXT NOT NULL DEFAULT 'open',
    note TEXT,
    placed_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ'))
) STRICT;

-- A line keeps the price that its product had when it was ordered.
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders ON DELETE CASCADE,
    product_id INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    unit_price_cents INTEGER NOT NULL,
    PRIMARY KEY (order_id, product_id)
) STRICT;

CREATE VIEW order_summaries AS
SELECT *, (
    SELECT coalesce(sum(quantity * unit_price_cents), 0) FROM order_lines WHERE order_id = id
) AS total_cents
FROM orders;

CREATE TABLE reports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    category TEXT,
    status TEXT NOT NULL DEFAULT 'running',
    units_sold INTEGER,
    revenue_cents INTEGER
) STRICT;
