// One strip of the timeline: weight summed over equal intervals of time, drawn as bars.
/* global STATES, shade, themeColour */
/* exported Chart */
"use strict";

const BACKDROP_OPACITY = 0.35;

class Chart {
  /**
   * @param {number} count of bars
   * @param {number} duration of them all
   */
  constructor(count, duration) {
    this.span = duration / count;
    this.states = STATES.map(() => new Float64Array(count));
    // The parts of those whose stacks match the search, and hold the chosen function.
    this.matched = new Float64Array(count);
    this.chosen = new Float64Array(count);
  }

  /**
   * Adds a weight to one of the chart's series, spread evenly over the time that it lasts.
   * @param {Float64Array} bars
   * @param {number} time
   * @param {number} length
   * @param {number} weight
   */
  add(bars, time, length, weight) {
    const { span } = this;
    for (let bar = Math.floor(time / span); bar < bars.length && bar * span < time + length; bar++) {
      bars[bar] += weight / length * (Math.min(time + length, (bar + 1) * span) - Math.max(time, bar * span));
    }
  }

  /** @param {number} bar */
  total(bar) {
    return this.states.reduce((sum, bars) => sum + bars[bar], 0);
  }

  tallest() {
    return this.matched.reduce((most, _, bar) => Math.max(most, this.total(bar)), 0);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {{top: number, width: number, height: number}} area
   * @param {number} full the weight of a bar that fills the height
   * @param {{matched: boolean, chosen: boolean}} shows
   */
  draw(context, { top, width, height }, full, shows) {
    const step = width / this.matched.length;
    /**
     * @param {string} colour
     * @param {(bar: number) => number} below the weight that a bar stands on
     * @param {Float64Array} bars
     */
    const fill = (colour, below, bars) => {
      context.fillStyle = colour;
      bars.forEach((weight, bar) => {
        if (!weight) return;
        const scale = height / Math.max(full, this.total(bar));
        const size = Math.max(weight * scale, 1);
        const left = Math.round(bar * step);
        context.fillRect(left, Math.max(top + height - below(bar) * scale - size, top),
          Math.round((bar + 1) * step) - left, size);
      });
    };

    context.globalAlpha = shows.matched || shows.chosen ? BACKDROP_OPACITY : 1;
    this.states.forEach((bars, state) => {
      const lower = this.states.slice(0, state);
      fill(shade(STATES[state]), (bar) => lower.reduce((sum, series) => sum + series[bar], 0), bars);
    });
    context.globalAlpha = 1;
    fill(themeColour("match"), () => 0, this.matched);
    fill(themeColour("mark"), () => 0, this.chosen);
    // The lower of the two goes in front, so that both show.
    fill(themeColour("match"), () => 0, this.matched.map((weight, bar) => (weight < this.chosen[bar] ? weight : 0)));
  }
}
