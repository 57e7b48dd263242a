// node orders.js COUNT does the work of Orders.java, and prints the same times.
"use strict";

/** @param {number} number */
function request(number) {
  return Array.from({ length: 200 }, (_, i) => `item${i}=${(number + i) * 37 % 101}`).join("&");
}

/** @param {string} text */
function handleOrder(text) {
  const items = [...text.matchAll(/(\w+)=(\d+)/g)].map(([, name, price]) => ({ name, price: Number(price) }));
  return items.sort((a, b) => a.price - b.price).map(({ name, price }) => `${name}: ${price}`).join("\n");
}

/** @param {number} count */
function serve(count) {
  let length = 0;
  for (let i = 0; i < count; i++) length += handleOrder(request(i)).length;
  return length;
}

const count = Number(process.argv[2]);
serve(count / 2);
const [cpu, start] = [process.cpuUsage(), performance.now()];
serve(count);
const { user, system } = process.cpuUsage(cpu);
console.log("served", (user + system) / 1e6, (performance.now() - start) / 1e3);
