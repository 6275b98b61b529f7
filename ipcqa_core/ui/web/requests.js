// Only the newest of several overlapping requests may draw. The older ones never settle.
export function newestOnly() {
  let newest = 0;
  return (promise) => {
    const mine = ++newest;
    return new Promise((resolve, reject) =>
      promise.then((value) => mine === newest && resolve(value), (error) => mine === newest && reject(error)),
    );
  };
}

export function same(one, other) {
  return JSON.stringify(one) === JSON.stringify(other);
}

export function picked(from, keys) {
  return Object.fromEntries(keys.map((key) => [key, from[key]]));
}
