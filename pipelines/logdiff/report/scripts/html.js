import htm from "htm";
import { h } from "preact";

/** A template for elements. Whatever is put into it stays text. */
export const html = htm.bind(h);
