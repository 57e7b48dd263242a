// The page's data: sprof's JSON export as flat arrays, and sums over a selection of it.
/* global hashText */
/* exported Model, STATES */
"use strict";

/**
 * The parts of the export that the page reads. docs/sharing.md describes them.
 * @typedef {{pid: number | null, tid: number | null, comm: string, command_line: string,
 *   source: number}} Thread
 * @typedef {{path: string, host: string, arch: string, captured_at: number | null,
 *   header: string[]}} Source
 * @typedef {object} Profile
 * @property {{name: string, unit: string, samples: number, weight: number}} event
 * @property {string[]} notes
 * @property {Source[]} sources
 * @property {Thread[]} threads
 * @property {{name: string, kind: string, runtime?: string}[]} objects
 * @property {{name: string, object: number, inlined: boolean, unnamed: boolean,
 *   truncated: boolean}[]} functions
 * @property {{frames: {function: number}[]}[]} locations
 * @property {number[][]} stacks
 * @property {{thread: number, stack: number, state: string, samples: number,
 *   weight: number}[]} rows
 * @property {[number, number, number][]} timeline
 */

/**
 * @typedef {{name: string, object: string, kind: string}} Label a function, or a thread's name
 * @typedef {{from: number, to: number}} Span in nanoseconds
 * @typedef {[thread: number, state: number, time: number, length: number]} Wait
 * @typedef {{labels: number[], state: number}} Path to a frame of the flame graph, from its root
 * @typedef {object} Subset the part of the profile that the user chose
 * @property {number[]} rows those with weight
 * @property {Float64Array} weights by row, as are the samples
 * @property {Float64Array} samples
 * @property {number} weight
 * @property {number} sampleCount
 */

const STATES = ["running", "blocked", "runnable"];

class Model {
  /**
   * @param {Profile} profile
   * @param {Wait[]} otherWaits those that the profile's event does not weigh
   */
  constructor(profile, otherWaits) {
    this.profile = profile;
    this.otherWaits = otherWaits;
    /** @type {Label[]} */
    this.labels = [];
    /** @type {Map<string, number>} */
    this.labelIds = new Map();
    this.states = Uint8Array.from(profile.rows, (row) => STATES.indexOf(row.state));
    this.hasWaits = this.states.some((state) => state > 0);
    this.duration = profile.timeline.reduce(
      (end, [row, time, weight]) => Math.max(end, time + (this.states[row] ? weight : 1)), 0);

    const functions = profile.functions.map((entry) => this.labelOfFunction(entry));
    const locations = profile.locations.map(
      ({ frames }) => frames.map((frame) => functions[frame.function]));
    const comms = profile.threads.map(({ comm }) => (comm ? [this.label(comm, "", "thread")] : []));

    // Row r has the labels from starts[r] to starts[r + 1]: its leaf first, its thread's name last.
    this.starts = new Uint32Array(profile.rows.length + 1);
    profile.rows.forEach(({ stack, thread }, row) => {
      let end = this.starts[row] + comms[thread].length;
      for (const location of profile.stacks[stack]) end += locations[location].length;
      this.starts[row + 1] = end;
    });
    this.paths = new Uint32Array(this.starts[profile.rows.length]);
    let at = 0;
    for (const { stack, thread } of profile.rows) {
      for (const location of profile.stacks[stack]) {
        for (const label of locations[location]) this.paths[at++] = label;
      }
      for (const label of comms[thread]) this.paths[at++] = label;
    }
    this.names = this.labels.map(({ name }) => name);
    this.hashes = Uint32Array.from(this.labelIds.keys(), (key) => hashText(key));
  }

  /**
   * What stands for a label in the page's address.
   * @param {number} label
   */
  addressOfLabel(label) {
    return this.hashes[label].toString(36);
  }

  /**
   * @param {string} address
   * @returns {number} -1 if there is no such label
   */
  findLabel(address) {
    return this.hashes.indexOf(parseInt(address, 36));
  }

  /**
   * A path may be thousands of frames long, so its address is its depth and a hash.
   * @param {Path} path
   */
  addressOfPath({ labels, state }) {
    const hash = labels.reduce((sum, label) => Math.imul(sum, 0x01000193) ^ this.hashes[label], state + 1);
    return labels.length ? `${labels.length}-${(hash >>> 0).toString(36)}` : "";
  }

  /**
   * @param {string} address
   * @param {boolean} reverse whether paths begin at the leaves
   * @returns {Path} the root's if there is no such path
   */
  findPath(address, reverse) {
    const { starts, paths, states } = this;
    const depth = parseInt(address, 10);
    for (let row = 0; depth > 0 && row < states.length; row++) {
      if (starts[row + 1] - starts[row] < depth) continue;
      const labels = [];
      for (let i = 0; i < depth; i++) labels.push(paths[reverse ? starts[row] + i : starts[row + 1] - 1 - i]);
      const path = { labels, state: states[row] };
      if (this.addressOfPath(path) === address) return path;
    }
    return { labels: [], state: 0 };
  }

  /**
   * @param {string} name
   * @param {string} object
   * @param {string} kind
   */
  label(name, object, kind) {
    const key = `${name}\n${object}\n${kind === "thread"}`;
    let id = this.labelIds.get(key);
    if (id === undefined) {
      id = this.labels.push({ name, object, kind }) - 1;
      this.labelIds.set(key, id);
    } else if (this.labels[id].kind === "inlined") {
      this.labels[id].kind = kind;
    }
    return id;
  }

  /** @param {Profile["functions"][0]} entry */
  labelOfFunction(entry) {
    const object = this.profile.objects[entry.object];
    let kind = object.runtime ?? object.kind;
    if (entry.truncated) kind = "truncated";
    else if (entry.inlined && kind === "user") kind = "inlined";
    return this.label(entry.name, object.name, kind);
  }

  /**
   * A wait counts for the part of it that lies in the range.
   * @param {Set<number> | null} threads
   * @param {Span | null} range
   * @returns {Subset}
   */
  select(threads, range) {
    const { rows, timeline } = this.profile;
    const weights = new Float64Array(rows.length);
    const samples = new Float64Array(rows.length);
    /** @type {Subset} */
    const subset = { rows: [], weights, samples, weight: 0, sampleCount: 0 };
    for (let i = 0; range && i < timeline.length; i++) {
      const [row, time, weight] = timeline[i];
      const end = time + (this.states[row] ? weight : 1);
      const overlap = Math.min(end, range.to) - Math.max(time, range.from);
      if (overlap <= 0) continue;
      weights[row] += this.states[row] ? overlap : weight;
      samples[row]++;
    }
    for (let row = 0; row < rows.length; row++) {
      if (!range) {
        weights[row] = rows[row].weight;
        samples[row] = rows[row].samples;
      }
      if (!weights[row] || (threads && !threads.has(rows[row].thread))) continue;
      subset.rows.push(row);
      subset.weight += weights[row];
      subset.sampleCount += samples[row];
    }
    return subset;
  }

  /**
   * The weight of each label as a leaf, and anywhere in a stack, where recursion counts once.
   * @param {Subset} subset
   */
  totals({ rows, weights }) {
    const { starts, paths } = this;
    const self = new Float64Array(this.labels.length);
    const children = new Float64Array(this.labels.length);
    const lastRow = new Int32Array(this.labels.length).fill(-1);
    for (const row of rows) {
      if (starts[row] < starts[row + 1]) self[paths[starts[row]]] += weights[row];
      for (let at = starts[row], end = starts[row + 1]; at < end; at++) {
        if (lastRow[paths[at]] !== row) children[paths[at]] += weights[row];
        lastRow[paths[at]] = row;
      }
    }
    return { self, children };
  }

  /**
   * The weight of the stacks in which each label is next to the given one.
   * @param {Subset} subset
   * @param {number} label
   * @param {1 | -1} step 1 for its callers, -1 for its callees
   */
  neighbours({ rows, weights }, label, step) {
    const { starts, paths } = this;
    const sums = new Float64Array(this.labels.length);
    const lastRow = new Int32Array(this.labels.length).fill(-1);
    for (const row of rows) {
      for (let at = starts[row], end = starts[row + 1]; at < end; at++) {
        if (paths[at] !== label) continue;
        const next = at + step;
        if (next < starts[row] || next >= end) continue;
        if (lastRow[paths[next]] !== row) sums[paths[next]] += weights[row];
        lastRow[paths[next]] = row;
      }
    }
    return sums;
  }

  /**
   * For each row, whether its stack holds any of the marked labels.
   * @param {Uint8Array} marks
   */
  rowsWith(marks) {
    const { starts, paths } = this;
    return this.states.map((_, row) => {
      let at = starts[row];
      while (at < starts[row + 1] && !marks[paths[at]]) at++;
      return Number(at < starts[row + 1]);
    });
  }
}
