// The groups of threads that the page's menu offers, and the threads that get a lane.
/* global byId, formatPercent */
/* exported Threads */
"use strict";

/**
 * @typedef {object} Group
 * @property {string} key what stands for it in the menu and in the page's address
 * @property {string} name
 * @property {Set<number>} members entries of the profile's threads
 * @property {number} weight
 * @property {number} running the part of the weight that is not waiting
 * @property {Thread} main the member with the most weight, after which the group is named
 */

const MOST_CHOICES = 500;
const LONGEST_COMMAND = 80;
// A thread is busy if it ran for this share of what the busiest did.
const BUSY_SHARE = 0.02;

class Threads {
  /** @param {Model} model */
  constructor({ profile, states }) {
    const { threads, sources, rows } = profile;
    this.profile = profile;
    this.weights = new Float64Array(threads.length);
    this.running = new Float64Array(threads.length);
    rows.forEach(({ thread, weight }, row) => {
      this.weights[thread] += weight;
      if (!states[row]) this.running[thread] += weight;
    });
    const origins = sources.map(({ host, path }) => host || path);
    const areMixed = origins.some((origin) => origin !== origins[0]);
    const on = (/** @type {Thread} */ { source }) => (areMixed ? ` on ${origins[source]}` : "");

    const hosts = this.group(({ source }) => `host ${origins[source]}`, ({ source }) => origins[source]);
    const commands = this.group(({ comm }) => comm && `comm ${comm}`, ({ comm }) => comm);
    const processes = this.group(
      (thread) => thread.pid !== null && `pid ${thread.pid}${on(thread)}`,
      (thread) => `${Threads.commandOf(thread)}, pid ${thread.pid}${on(thread)}`,
      ({ pid, tid }) => pid === tid);
    this.singles = this.group(
      (thread) => thread.tid !== null && `tid ${thread.tid}${on(thread)}`,
      (thread) => `${thread.comm} ${thread.tid}${on(thread)}`);
    /** @type {Map<string, Group>} */
    this.byKey = new Map([hosts, commands, processes, this.singles].flat().map((group) => [group.key, group]));

    this.menu = /** @type {HTMLSelectElement} */ (byId("thread"));
    this.menu.append(new Option("All", ""));
    this.offer("Hosts", hosts);
    this.offer("Commands", commands);
    this.offer("Processes", processes);
    this.offer("Threads", this.singles);
    byId("thread-choice").hidden = this.menu.length === 1;
  }

  /**
   * A command line without its program's folder. The end of a long one often names its input.
   * @param {Thread} thread
   */
  static commandOf({ command_line: line, comm }) {
    const text = line.replace(/^\S*\/(?=\S)/, "") || comm;
    const half = LONGEST_COMMAND / 2;
    return text.length > LONGEST_COMMAND ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
  }

  /**
   * Groups the threads that have the same key, the heaviest group first.
   * @param {(thread: Thread) => string | false} keyOf
   * @param {(main: Thread) => string} nameOf
   * @param {(thread: Thread) => boolean} [leads] such a thread names its group before heavier ones
   */
  group(keyOf, nameOf, leads = () => false) {
    const { weights, running, profile: { threads } } = this;
    /** @type {Map<string, Group>} */
    const groups = new Map();
    const ids = [...threads.keys()].sort(
      (a, b) => Number(leads(threads[b])) - Number(leads(threads[a])) || weights[b] - weights[a]);
    for (const id of ids) {
      const main = threads[id];
      const key = keyOf(main);
      if (!key) continue;
      const group = groups.get(key) ?? { key, name: nameOf(main), members: new Set(), weight: 0, running: 0, main };
      group.members.add(id);
      group.weight += weights[id];
      group.running += running[id];
      groups.set(key, group);
    }
    return [...groups.values()].sort((a, b) => b.weight - a.weight);
  }

  /** @param {Group} group */
  option({ key, name, weight }) {
    return new Option(`${name} (${formatPercent(weight, this.profile.event.weight)})`, key);
  }

  /**
   * @param {string} title
   * @param {Group[]} groups
   */
  offer(title, groups) {
    if (groups.length < 2) return;
    const heading = this.menu.appendChild(document.createElement("optgroup"));
    heading.label = groups.length > MOST_CHOICES ? `${title} (the heaviest ${MOST_CHOICES})` : title;
    heading.append(...groups.slice(0, MOST_CHOICES).map((group) => this.option(group)));
  }

  /**
   * Sets the menu to a group, and returns it. An unknown key stands for all threads.
   * @param {string} key
   */
  choose(key) {
    const group = this.byKey.get(key) ?? null;
    this.menu.value = group ? key : "";
    // A lane or an address may name a thread that is too light for the menu.
    if (group && this.menu.value !== key) this.menu.appendChild(this.option(group)).selected = true;
    return group;
  }

  /**
   * The busy threads of a group, the busiest first. Where one that is busy among all is chosen,
   * the others stay, so that its lane does not move.
   * @param {Group | null} chosen
   * @returns {Group[]}
   */
  busy(chosen) {
    if (chosen && this.busy(null).includes(chosen)) return this.busy(null);
    // Thread 0 is the kernel's idle task, of every CPU at once.
    const among = this.singles.filter(({ main, members }) => (
      chosen ? [...members].some((id) => chosen.members.has(id)) : main.tid !== 0));
    const key = among.some(({ running }) => running) ? "running" : "weight";
    among.sort((a, b) => b[key] - a[key]);
    return among.filter((group) => group[key] >= BUSY_SHARE * among[0][key]);
  }
}
