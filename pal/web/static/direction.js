// Which way text runs. The first letter is no guide: Arabic may well begin with a Latin drug name.

const RTL_LANGUAGES = /^(ar|arc|ckb|dv|fa|he|iw|ks|ps|sd|syr|ug|ur|yi)(?![a-z])/i;
const RTL_LETTER = /(?=\p{L})[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/gu;

// For each word with a letter in it, whether it runs from right to left.
export function ways(words) {
  return words.filter((word) => /\p{L}/u.test(word)).map((word) => word.search(RTL_LETTER) >= 0);
}

export function directionOf(words, language) {
  const own = ways(words);
  const count = own.filter(Boolean).length;
  if (RTL_LANGUAGES.test(language)) return count || !own.length ? "rtl" : "ltr";
  return 2 * count > own.length ? "rtl" : "ltr";
}
