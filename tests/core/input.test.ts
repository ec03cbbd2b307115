import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseFigure } from "../../src/core/formats/parse-figure";
import { parseKey, parsePairingLink, parseSite } from "../../src/core/formats/parse-pasted";
import { UserError } from "../../src/core/utilities/errors";

describe("a figure", () => {
  test.each([
    ...["1250", "1,250", "1 250", "1\u00a0250", "1\u202f250", "1'250", " 1250\n", "\u200e1,250", "１２５０"],
    ...["1,250 credits", "1250 credits left", "1,250.00", "1.250,00", 1_250],
  ])("%j is 1250", (typed) => expect(parseFigure(typed)).toBe(1_250));

  test.each([
    ["1,25,000", "credits", 125_000],
    ["1.250.000", "credits", 1_250_000],
    ["12.5", "credits", 12.5],
    ["10k", "credits", 10_000],
    ["1.5K", "credits", 1_500],
    ["1,5 k", "credits", 1_500],
    ["1.1k credits", "credits", 1_100],
    ["0", "credits", 0],
    [-0, "credits", 0],
    ["$4.50", "money", 4.5],
    ["4,50 $", "money", 4.5],
    ["0.125", "money", 0.125],
  ])("%j as %s is %d", (typed, kind, figure) => expect(parseFigure(typed, kind)).toBe(figure));

  test.each([
    ["1.250", /1250 or 1\.25/],
    ["1,25", /could mean/],
    ["1 250,500", /not a number/],
    ["1,250 / 5,500", /not a number/],
    ["1.2kk", /not a number/],
    ["0x10", /not a number/],
    ["", /such as 1250/],
    ["-5", /negative/],
    ["9".repeat(20), /too large/],
    [`12${" ".repeat(80)}50`, /too long/],
    [Number.NaN, UserError],
  ])("%j is refused", (typed, reason) => expect(() => parseFigure(typed)).toThrow(reason));

  test("1,250 dollars for a thousand credits is in doubt", () => {
    expect(() => parseFigure("1,250", "money")).toThrow(/could mean/);
  });
});

describe("a key", () => {
  test.each([
    ...["KEY", "  KEY\r\n", '"KEY"', "“KEY”", "`KEY`", "<KEY>", "\u200bKEY\ufeff", "Bearer KEY", "bearer  KEY"],
    ...[
      "export KEY_1='KEY'",
      "API_KEY=KEY",
      'export API_KEY="KEY"',
      "API_KEY = 'KEY' # live",
      '$env:API_KEY="KEY"',
      'const key = "KEY";',
    ],
    ...['"apiKey": "KEY",', "api_key: KEY", "X-API-Key:KEY", "Authorization: Bearer KEY", 'AUTH="Bearer KEY"'],
    ...['-H "Authorization: Bearer KEY"', '  -H "X-API-Key: KEY" \\', "--header 'X-API-Key: KEY' \\", "API key: KEY"],
    ...['api_key="KEY")', "KEY.", "apiKey: 'KEY' });"],
  ])("pasted as %j", (form) => {
    for (const key of ["wsg_live_a1-B2", "sk_YWJj=="]) expect(parseKey(form.replace(/\bKEY\b/, key))).toBe(key);
  });

  test.each([
    ["  ", /Paste a key/],
    ["Bearer ", /Paste a key/],
    ["sk_••••a1b2", /partly hidden/],
    ["sk_ab...a1b2", /partly hidden/],
    ["sk_one\nsk_two", /one key alone/],
    ["sk_ключ", /characters/],
    ["k".repeat(3_000), /too long/],
  ])("%j is refused", (pasted, reason) => expect(() => parseKey(pasted)).toThrow(reason));
});

describe("a site", () => {
  test.each([
    ["Shop.Example.com", "shop.example.com"],
    [" https://shop.example.com/cart?id=1#top ", "shop.example.com"],
    ["*.example.com", "example.com"],
    ["My  Job", "my job"],
    ["localhost:5173/app", "localhost:5173"],
    ["http://[::1]:3000", "[::1]:3000"],
    ["bücher.example", "xn--bcher-kva.example"],
  ])("%j is %s", (typed, site) => expect(parseSite(typed)).toBe(site));

  test.each(["", "x ".repeat(40), "file:///tmp/a.html", "shop.test, blog.test", "a.py b.py"])(
    "%j is refused",
    (typed) => {
      expect(() => parseSite(typed)).toThrow(UserError);
    },
  );
});

describe("a pairing link", () => {
  test.each([
    "http://127.0.0.1:7788/#aB-c_9",
    "Pair the extension: http://127.0.0.1:7788/#aB-c_9\r\n",
    "<http://localhost:7788/#aB-c_9>.",
    "127.0.0.1:7788#aB-c_9",
  ])("pasted as %j", (pasted) => {
    expect(parsePairingLink(pasted)).toEqual({ origin: "http://127.0.0.1:7788", code: "aB-c_9" });
  });

  test.each(["http://127.0.0.1:7788/", "http://127.0.0.1:77888/#a", "http://relay.test:7788/#a", "aB-c_9"])(
    "%j is refused",
    (pasted) => expect(() => parsePairingLink(pasted)).toThrow(UserError),
  );
});

test("any text is read, or refused in words for the user", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(..."0159,. '-=:/#e") }));
  fc.assert(
    fc.property(text, fc.constantFrom(parseFigure, parseKey, parseSite, parsePairingLink), (typed, parse) => {
      let value: unknown;
      try {
        value = parse(typed);
      } catch (error) {
        return error instanceof UserError;
      }
      return typeof value === "number" ? Number.isFinite(value) && value >= 0 : Boolean(value);
    }),
    { seed: 1, numRuns: 3_000 },
  );
});
