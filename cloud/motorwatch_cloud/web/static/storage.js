// What this tab remembers from one page to the next. Nothing that is typed as a secret may be put here.

// A browser may refuse to store anything, and the pages then do without.
function tried(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function stored(topic) {
  const prefix = `${import.meta.url} ${topic} `; // Two servers may share a host, under different sub-paths.
  const held = new Map(
    tried(() => Object.entries(sessionStorage).filter(([name]) => name.startsWith(prefix)).map(([name, text]) => [name.slice(prefix.length), JSON.parse(text)])),
  );
  return {
    names: () => [...held.keys()],
    get: (name) => held.get(name),
    set(name, value) {
      held.set(name, value);
      tried(() => sessionStorage.setItem(prefix + name, JSON.stringify(value)));
    },
    remove(name) {
      held.delete(name);
      tried(() => sessionStorage.removeItem(prefix + name));
    },
  };
}
