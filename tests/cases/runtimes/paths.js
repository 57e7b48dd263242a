// Runs the parts that are named after the seconds for each. Their call paths are in test_node.py.
// The thread is called "work" while it is in one. A comment marks each line that a test looks for.
"use strict";

const fs = require("fs");
const vm = require("vm");
const zlib = require("zlib");
const { Worker, isMainThread } = require("worker_threads");

const DATA = Buffer.from(Array.from({ length: 1 << 16 }, (_, i) => (i * i) >> 5));
const COMM = fs.openSync("/proc/thread-self/comm", "w");
let sink = 0;

function spin(count) {
    let sum = 0;
    for (let i = 0; i < count; i++) sum = (sum * 31 + i) | 0; // line: spin
    return sum;
}

// These two are small enough to be inlined, and call a function through what cannot be.
function left(leaf) {
    return leaf(900) + 1; // line: left
}

function right(leaf) {
    return leaf(1100) + 2; // line: right
}

const SPINNERS = [spin, spin.bind(null), new Proxy(spin, {})];

function plain() {
    for (let i = 0; i < 300; i++) {
        sink ^= left(SPINNERS[i % 3]); // line: plain
        sink ^= right(SPINNERS[i % 3]); // line: plain
    }
}

// Calls so short that much of the time goes on building frames and taking them down.
const TINY = [function one(x) { return x + 1; }, function two(x) { return x + 2; },
              function three(x) { return x + 3; }];

function dispatch(i) {
    return TINY[i % 3](i, i);
}

function shortCalls() {
    for (let i = 0; i < 30000; i++) sink ^= dispatch(i);
}

function compare(a, b) {
    sink ^= spin(300);
    return a - b;
}

function replacer(key, value) {
    sink ^= spin(1000);
    return value;
}

function callbacks() {
    const numbers = Array.from(DATA.subarray(500, 600));
    numbers.sort(compare);
    JSON.stringify(numbers, replacer);
}

function nativeLeaf() {
    zlib.deflateSync(DATA);
}

class Shape {
    constructor() { this.size = this.größe(); }
    größe() { return this.面积() + 1; }
    面积() { return spin(100000); }
}

function methods() {
    sink ^= new Shape().size;
}

function* produce() {
    for (let i = 0; i < 50; i++) yield spin(2000);
}

function generators() {
    for (const value of produce()) sink ^= value;
}

// Closures die young, among enough garbage to keep the collector moving what lives.
const kept = [];

function closures() {
    for (let i = 0; i < 300; i++) {
        const even = function even() { return spin(300 + i); };
        const odd = function odd() { return spin(300 - i); };
        kept[sink++ & 1023] = new Array(200).fill(even);
        callEven(even);
        callOdd(odd);
    }
}

function callEven(callee, value) {
    return callee(value) + 1;
}

function callOdd(callee, value) {
    return callee(value) + 2;
}

// Each pair of functions has a number of its own, is deoptimized by a string, and is then dropped.
let made = 0;

function make(kind) {
    const name = `${kind}_${++made}`;
    return vm.runInThisContext(`(spin => {
        function inner_${name}(value) { return spin(100) + value; }
        return function ${name}(value) { return inner_${name}(value) + 1; }; })`, name)(spin);
}

function madeAndDropped() {
    const even = make("even"), odd = make("odd");
    for (let i = 0; i < 20000; i++) {
        callEven(even, i < 15000 ? i : "");
        callOdd(odd, i < 15000 ? i : "");
    }
    if (made % 8 === 0) globalThis.gc?.();
}

const PARTS = { plain, shortCalls, callbacks, nativeLeaf, methods, generators, closures,
                madeAndDropped };

function spent() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
}

function repeat(part, seconds) {
    fs.writeSync(COMM, "work");
    for (const end = spent() + seconds; spent() < end;) part();
    fs.writeSync(COMM, "node");
}

function main(seconds, ...names) {
    if (isMainThread && names[0] === "worker")
        new Worker(__filename, { argv: [seconds, ...names.slice(1)] });
    else
        for (const name of names) repeat(PARTS[name], Number(seconds));
}

main(...process.argv.slice(2));
