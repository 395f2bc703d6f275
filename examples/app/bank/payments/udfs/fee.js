/**
 * One percent of a payment, and at most 6.75.
 * @param {number} amount
 */
function fee(amount) {
  return Math.min(amount / 100, 6.75);
}
