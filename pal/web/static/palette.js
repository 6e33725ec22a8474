// A colour for each type. After the first few, each is the one furthest from all before it.

const FIRST = [[0, 104, 165], [184, 79, 0], [0, 122, 88], [163, 64, 122], [98, 72, 196]];
const LEVELS = [0, 32, 64, 96, 128, 160, 192, 224, 255];

const linear = (rgb) => rgb.map((value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4));
const mixed = (rows, values) => rows.map((row) => row.reduce((sum, weight, n) => sum + weight * values[n], 0));

export const luminance = (rgb) => mixed([[0.2126, 0.7152, 0.0722]], linear(rgb))[0];

// Into Oklab, where distance is much as the eye sees it.
function perceived(rgb) {
  const cones = mixed([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]], linear(rgb));
  return mixed([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]], cones.map(Math.cbrt));
}

export function distance(one, other) {
  const [a, b] = [perceived(one), perceived(other)];
  return Math.hypot(...a.map((value, n) => value - b[n]));
}

// Each is { rgb, isLight }. A light one needs black text on it.
export function palette(count) {
  const cube = LEVELS.flatMap((r) => LEVELS.flatMap((g) => LEVELS.map((b) => [r, g, b])));
  // Neither glaring nor grey, and dark or light enough for small letters on it
  const isUsable = ([lightness, a, b]) => lightness > 0.3 && lightness < 0.9 && Math.hypot(a, b) > 0.05 && Math.hypot(a, b) < 0.2;
  const free = cube.filter((rgb) => isUsable(perceived(rgb)) && (luminance(rgb) < 0.14 || luminance(rgb) > 0.35)).map((rgb) => ({ rgb, gap: Infinity }));
  return Array.from({ length: count }, (_, number) => {
    const rgb = FIRST[number] ?? free.reduce((best, own) => (own.gap > best.gap ? own : best)).rgb;
    for (const own of free) own.gap = Math.min(own.gap, distance(own.rgb, rgb));
    return { rgb, isLight: luminance(rgb) > 0.179 };
  });
}
