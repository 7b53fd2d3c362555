import { addChinese } from "./i18n.js";

addChinese({});
