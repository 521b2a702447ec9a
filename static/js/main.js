import "./actions.js";
import "./filters.js";
import "./keyboard.js";
import "./live.js";
import "./place.js";
import "./source.js";
