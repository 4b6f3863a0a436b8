INSERT INTO users (id, name, email, phone, role) VALUES
    (101, 'Order desk', 'desk@example.com', '+1 202 555 0101', 'staff'),
    (102, 'Harbour Café', 'harbour@example.com', '+1 202 555 0102', 'customer'),
    (103, 'Corner Bakery', 'corner@example.com', '+1 202 555 0103', 'customer'),
    (104, 'Station Kiosk', 'station@example.com', '+1 202 555 0104', 'customer'),
    (105, 'Library Canteen', 'library@example.com', NULL, 'customer');

-- The SHA-256 of each demo token.
INSERT INTO tokens (user_id, hash) VALUES
    (101, x'b0928309e618c687cb6d92b283753560e5d25cce293b464283b76bd8fa5d065f'), -- demo-staff
    (102, x'ddf8200eb6da6018a3e0b4ff73b1c4e7efc261b640ca3f603d4f2ff77de2a24e'), -- demo-harbour
    (103, x'33cd6597abf71cd60d155ef9d8f60a7c0743062e879b0199933d3195f5a267a0'), -- demo-corner
    (104, x'dbdbeb118b1c7447854a7bbbb0c18eb12cca5a6f6f89aed2ede34e08b8e00e6f'), -- demo-station
    (105, x'7b4383576a71b814bcad780ab8190cd1232529069d12adee0bdd06deeb3fcb5e'); -- demo-library

INSERT INTO products (id, name, category, price_cents, weight_grams, stock) VALUES
    (2001, 'House espresso, 1 kg', 'coffee', 1850, 1000, 240),
    (2002, 'Ethiopia filter roast, 1 kg', 'coffee', 2690, 1000, 85),
    (2003, 'Decaf espresso, 500 g', 'coffee', 1240, 500, 60),
    (2004, 'Cold brew blend, 2 kg', 'coffee', 3400, 2000, 0),
    (2005, 'Breakfast tea, 500 g', 'tea', 1420, 500, 130),
    (2006, 'Sencha, 250 g', 'tea', 1680, 250, 44),
    (2007, 'Peppermint, 250 g', 'tea', 790, 250, 72),
    (2008, 'Burr grinder', 'equipment', 48900, 7400, 6),
    (2009, 'Milk jug, 600 ml', 'equipment', 1390, 230, 38),
    (2010, 'Tamper, 58 mm', 'equipment', 2950, 380, 17),
    (2011, 'Paper cups, box of 1000', 'supplies', 5600, 9500, 52),
    (2012, 'Filter papers, box of 500', 'supplies', 1150, 900, 95);

INSERT INTO orders (id, customer_id, status, note, placed_at) VALUES
    (30001, 102, 'shipped', NULL, '2026-11-02T08:14:00Z'),
    (30002, 103, 'shipped', 'Deliver before 7 am', '2026-11-09T15:40:00Z'),
    (30003, 104, 'paid', NULL, '2026-11-23T10:05:00Z'),
    (30004, 105, 'paid', 'Invoice the main office', '2026-12-01T13:22:00Z'),
    (30005, 102, 'open', 'Use the side door', '2026-12-07T09:31:00Z'),
    (30006, 103, 'open', NULL, '2026-12-14T16:48:00Z'),
    (30007, 104, 'open', NULL, '2026-12-15T06:57:00Z'),
    (30008, 102, 'open', NULL, '2026-12-18T11:12:00Z');

WITH lines (order_id, product_id, quantity) AS (VALUES
    (30001, 2001, 12), (30001, 2011, 2),
    (30002, 2005, 4), (30002, 2007, 2),
    (30003, 2003, 6), (30003, 2011, 3),
    (30004, 2002, 5), (30004, 2006, 2), (30004, 2012, 1),
    (30005, 2001, 10), (30005, 2009, 3),
    (30006, 2002, 2), (30006, 2008, 1),
    (30007, 2001, 8),
    (30008, 2003, 4), (30008, 2012, 2)
)
INSERT INTO order_lines (order_id, product_id, quantity, unit_price_cents)
SELECT order_id, product_id, quantity, price_cents FROM lines JOIN products ON id = product_id;

INSERT INTO reports (id, category, status, units_sold, revenue_cents) VALUES
    (401, 'tea', 'done', 8, 10620);
