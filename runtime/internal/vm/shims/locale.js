// Number.prototype.toLocaleString, as for en-US. goja's takes the locale for a radix.
/** @param {unknown} _locale @param {Intl.NumberFormatOptions} [options] */
Number.prototype.toLocaleString = function (_locale, options = {}) {
  const least = options.minimumFractionDigits ?? 0;
  const [whole, fraction = ""] = this.toFixed(options.maximumFractionDigits ?? Math.max(least, 3)).split(".");
  const digits = fraction.replace(/0+$/, "").padEnd(least, "0");
  return (options.useGrouping === false ? whole : whole.replace(/\B(?=(\d{3})+$)/g, ",")) + (digits && "." + digits);
};
