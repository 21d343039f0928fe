/** Return the value that a template embedded with `data(name, value)`. */
export const readEmbedded = (name) => JSON.parse(document.getElementById(name).textContent);
