// RegExp.$1 to RegExp.$9 and their relatives. The string methods and test all go through exec.
(function () {
  const statics = /** @type {Record<string, string>} */ (/** @type {unknown} */ (RegExp));
  /** @param {string[]} groups @param {string} input @param {number} at */
  function remember(groups, input, at) {
    for (let n = 1; n <= 9; n++) statics["$" + n] = groups[n] ?? "";
    statics.input = input;
    statics.lastMatch = groups[0];
    statics.leftContext = input.slice(0, at);
    statics.rightContext = input.slice(at + groups[0].length);
  }
  remember([""], "", 0);
  const exec = RegExp.prototype.exec;
  /** @param {string} text */
  RegExp.prototype.exec = function (text) {
    const match = exec.call(this, text);
    if (match) remember(match, match.input, match.index);
    return match;
  };
  /** @param {string} text */
  RegExp.prototype.test = function (text) {
    return this.exec(text) !== null;
  };
})();
