CREATE TABLE orders AS
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 600000)
SELECT n AS id, n * 7919 % 10007 AS customer, printf('item %d', n * 31 % 997) AS item FROM numbers;
CREATE INDEX by_customer ON orders(customer, item);
SELECT item, count(DISTINCT customer) FROM orders GROUP BY item ORDER BY 2 DESC LIMIT 3;
SELECT count(*) FROM orders a JOIN orders b USING (customer, item) WHERE a.item LIKE '%7%';
