// How each locale writes numbers, following Unicode's CLDR. Others list only where they differ from
// en-US. In a pattern, # is the number and ¤ the currency. A currency with no symbol shows its code.
export const NUMBER_LOCALES = {
  "en-US": {
    decimal: ".",
    group: ",",
    minus: "-",
    groupsFrom: 4,
    upperGroupSize: 3,
    exponent: "E",
    percent: "#%",
    currency: "¤#",
    parentheses: true,
    symbols:
      "AUD=A$ BRL=R$ CAD=CA$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ PHP=₱ TWD=NT$ USD=$ VND=₫",
  },
  "en-GB": {
    symbols:
      "AUD=A$ BRL=R$ CAD=CA$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=JP¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ PHP=₱ TWD=NT$ USD=US$ VND=₫",
  },
  "en-CA": {
    symbols:
      "AUD=A$ BRL=R$ CAD=$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=JP¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ PHP=₱ TWD=NT$ USD=US$ VND=₫",
  },
  "en-IN": {
    upperGroupSize: 2,
    symbols:
      "AUD=A$ BRL=R$ CAD=CA$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=JP¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ PHP=₱ TWD=NT$ USD=$ VND=₫",
  },
  "de-DE": {
    decimal: ",",
    group: ".",
    percent: "#\u00a0%",
    currency: "#\u00a0¤",
    parentheses: false,
    symbols:
      "AUD=AU$ BRL=R$ CAD=CA$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ THB=฿ TWD=NT$ USD=$ VND=₫",
  },
  "fr-FR": {
    decimal: ",",
    group: "\u202f",
    percent: "#\u00a0%",
    currency: "#\u00a0¤",
    symbols:
      "AUD=$AU BRL=R$ CAD=$CA EUR=€ GBP=£GB ILS=₪ INR=₹ KRW=₩ MXN=$MX NZD=$NZ SGD=$SG " +
      "USD=$US VND=₫",
  },
  "es-ES": {
    decimal: ",",
    group: ".",
    groupsFrom: 5,
    percent: "#\u00a0%",
    currency: "#\u00a0¤",
    parentheses: false,
    symbols: "EUR=€ THB=฿ USD=US$ VND=₫",
  },
  "pt-BR": {
    decimal: ",",
    group: ".",
    currency: "¤\u00a0#",
    parentheses: false,
    symbols:
      "AUD=AU$ BRL=R$ CAD=CA$ CNY=CN¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=JP¥ KRW=₩ " +
      "MXN=MX$ NZD=NZ$ THB=฿ TWD=NT$ USD=US$ VND=₫",
  },
  "sv-SE": {
    decimal: ",",
    group: "\u00a0",
    minus: "\u2212",
    exponent: "×10^",
    percent: "#\u00a0%",
    currency: "#\u00a0¤",
    parentheses: false,
    symbols: "BRL=BR$ CAD=CA$ DKK=Dkr EUR=€ ILS=₪ MXN=MX$ NOK=Nkr SEK=kr USD=US$",
  },
  "ja-JP": {
    symbols:
      "AUD=A$ BRL=R$ CAD=CA$ CNY=元 EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=￥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ TWD=NT$ USD=$ VND=₫",
  },
  "zh-CN": {
    symbols:
      "AUD=AU$ BRL=R$ CAD=CA$ CNY=¥ EUR=€ GBP=£ HKD=HK$ ILS=₪ INR=₹ JPY=JP¥ KRW=₩ MXN=MX$ " +
      "NZD=NZ$ TWD=NT$ USD=US$ VND=₫",
  },
};

/** By their digits after the point, the currencies that do not have two. */
export const CURRENCY_DIGITS = {
  0:
    "AFN ALL BIF CLP COP DJF GNF HUF IDR IQD IRR ISK JPY KMF KPW KRW LAK LBP MGA MMK PKR " +
    "PYG RWF SLL SOS SYP UGX VND VUV XAF XOF XPF YER",
  3: "BHD JOD KWD LYD OMR TND",
};
