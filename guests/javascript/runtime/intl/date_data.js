// How each locale writes dates and times, following Unicode's CLDR. Others list only where they
// differ from en-US.
//
// A pattern's fields: %Y year, %y its last two digits; %n month, %m padded, %b short name, %B long
// name; %e day, %d padded; %A weekday; %k hour, %H padded; %M minute; %S second; %p AM or PM;
// %Z zone. "|" separates patterns, in the orders below.

/** For `numeric`, `short` and `long` months. E is a long weekday, and e a shorter one. */
export const WITH_MONTH = ["yMd", "yMdE", "yMde", "Md", "MdE", "Mde", "yM", "M"];
export const MONTHLESS = ["y", "d", "dE", "E"];
/** For `clock12` and `clock24`. */
export const CLOCKS = ["h", "hm", "hms"];
/** For `dateStyles`, `timeStyles` and the `joints` between a date and a time. */
export const STYLES = ["full", "long", "medium", "short"];
/** For `months` and `weekdays`. */
export const WIDTHS = ["long", "short", "narrow"];

// A zone is known by its abbreviation and its minutes east of UTC, since CST is also China's. In
// `zones`, which lists those that a locale abbreviates, its own spelling may follow "=".
export const DATE_LOCALES = {
  "en-US": {
    months: [
      "January February March April May June July August September October November December",
      "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec",
      "J F M A M J J A S O N D",
    ],
    weekdays: [
      "Sunday Monday Tuesday Wednesday Thursday Friday Saturday",
      "Sun Mon Tue Wed Thu Fri Sat",
      "S M T W T F S",
    ],
    periods: ["AM", "PM"],
    numeric: "%n/%e/%Y|%A, %n/%e/%Y|%A, %n/%e/%Y|%n/%e|%A, %n/%e|%A, %n/%e|%n/%Y|%n",
    short: "%b %e, %Y|%A, %b %e, %Y|%A, %b %e, %Y|%b %e|%A, %b %e|%A, %b %e|%b %Y|%b",
    long: "%B %e, %Y|%A, %B %e, %Y|%A, %B %e, %Y|%B %e|%A, %B %e|%A, %B %e|%B %Y|%B",
    monthless: "%Y|%e|%e %A|%A",
    dateStyles: "%A, %B %e, %Y|%B %e, %Y|%b %e, %Y|%n/%e/%y",
    timeStyles: "%k:%M:%S %p %Z|%k:%M:%S %p %Z|%k:%M:%S %p|%k:%M %p",
    joints: " at | at |, |, ",
    clock12: "%k %p|%k:%M %p|%k:%M:%S %p",
    clock24: "%H|%H:%M|%H:%M:%S",
    afterWeekday: " ",
    hour12: true,
    withZone: "* %Z",
    westOfGreenwich: "GMT-",
    zones:
      "EST@-300 EDT@-240 CST@-360 CDT@-300 MST@-420 MDT@-360 PST@-480 PDT@-420 AKST@-540 " +
      "AKDT@-480 HST@-600 AST@-240 ADT@-180 GMT@0",
  },
  "en-GB": {
    months: [
      "January February March April May June July August September October November December",
      "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
      "J F M A M J J A S O N D",
    ],
    periods: ["am", "pm"],
    numeric: "%d/%m/%Y|%A, %d/%m/%Y|%A, %d/%m/%Y|%d/%m|%A %d/%m|%A %d/%m|%m/%Y|%n",
    short: "%e %b %Y|%A, %e %b %Y|%A, %e %b %Y|%e %b|%A %e %b|%A %e %b|%b %Y|%b",
    long: "%e %B %Y|%A, %e %B %Y|%A, %e %B %Y|%e %B|%A %e %B|%A %e %B|%B %Y|%B",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A, %e %B %Y|%e %B %Y|%e %b %Y|%d/%m/%Y",
    timeStyles: "%H:%M:%S %Z|%H:%M:%S %Z|%H:%M:%S|%H:%M",
    hour12: false,
    zones: "GMT@0 BST@60 CET@60 CEST@120 EET@120 EEST@180 WET@0 WEST@60",
  },
  "en-CA": {
    periods: ["a.m.", "p.m."],
    numeric: "%Y-%m-%d|%A, %Y-%m-%d|%A, %Y-%m-%d|%m-%d|%A, %m-%d|%A, %m-%d|%Y-%m|%n",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A, %B %e, %Y|%B %e, %Y|%b %e, %Y|%Y-%m-%d",
    zones:
      "EST@-300 EDT@-240 CST@-360 CDT@-300 MST@-420 MDT@-360 PST@-480 PDT@-420 AKST@-540 " +
      "AKDT@-480 HST@-600 AST@-240 ADT@-180 NST@-210 NDT@-150 GMT@0",
  },
  "en-IN": {
    months: [
      "January February March April May June July August September October November December",
      "Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec",
      "J F M A M J J A S O N D",
    ],
    periods: ["am", "pm"],
    numeric: "%e/%n/%Y|%A, %e/%n/%Y|%A, %e/%n/%Y|%d/%m|%A, %d/%m|%A, %d/%m|%m/%Y|%n",
    short: "%e %b %Y|%A, %e %b %Y|%A, %e %b, %Y|%e %b|%A, %e %b|%A, %e %b|%b %Y|%b",
    long: "%e %B %Y|%A, %e %B %Y|%A, %e %B %Y|%e %B|%A, %e %B|%A, %e %B|%B %Y|%B",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A, %e %B %Y|%e %B %Y|%e %b %Y|%d/%m/%y",
    afterWeekday: ", ",
    zones: "GMT@0 IST@330",
  },
  "de-DE": {
    months: [
      "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
      "Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.",
      "J F M A M J J A S O N D",
    ],
    shortMonthsAlone: "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    weekdays: [
      "Sonntag Montag Dienstag Mittwoch Donnerstag Freitag Samstag",
      "So. Mo. Di. Mi. Do. Fr. Sa.",
      "S M D M D F S",
    ],
    shortWeekdaysAlone: "So Mo Di Mi Do Fr Sa",
    numeric: "%e.%n.%Y|%A, %e.%n.%Y|%A, %e.%n.%Y|%e.%n.|%A, %e.%n.|%A, %e.%n.|%n/%Y|%n",
    short: "%e. %b %Y|%A, %e. %b %Y|%A, %e. %b %Y|%e. %b|%A, %e. %b|%A, %e. %b|%b %Y|%b",
    long: "%e. %B %Y|%A, %e. %B %Y|%A, %e. %B %Y|%e. %B|%A, %e. %B|%A, %e. %B|%B %Y|%B",
    monthless: "%Y|%e|%A, %e.|%A",
    dateStyles: "%A, %e. %B %Y|%e. %B %Y|%d.%m.%Y|%d.%m.%y",
    timeStyles: "%H:%M:%S %Z|%H:%M:%S %Z|%H:%M:%S|%H:%M",
    joints: " um | um |, |, ",
    clock24: "%H Uhr|%H:%M|%H:%M:%S",
    afterWeekday: ", ",
    hour12: false,
    zones: "CET@60=MEZ CEST@120=MESZ EET@120=OEZ EEST@180=OESZ WET@0=WEZ WEST@60=WESZ",
  },
  "fr-FR": {
    months: [
      "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
      "janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.",
      "J F M A M J J A S O N D",
    ],
    weekdays: [
      "dimanche lundi mardi mercredi jeudi vendredi samedi",
      "dim. lun. mar. mer. jeu. ven. sam.",
      "D L M M J V S",
    ],
    numeric: "%d/%m/%Y|%A %d/%m/%Y|%A %d/%m/%Y|%d/%m|%A %d/%m|%A %d/%m|%m/%Y|%n",
    short: "%e %b %Y|%A %e %b %Y|%A %e %b %Y|%e %b|%A %e %b|%A %e %b|%b %Y|%b",
    long: "%e %B %Y|%A %e %B %Y|%A %e %B %Y|%e %B|%A %e %B|%A %e %B|%B %Y|%B",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A %e %B %Y|%e %B %Y|%e %b %Y|%d/%m/%Y",
    timeStyles: "%H:%M:%S %Z|%H:%M:%S %Z|%H:%M:%S|%H:%M",
    joints: " à | à |, | ",
    clock24: "%H h|%H:%M|%H:%M:%S",
    hour12: false,
    westOfGreenwich: "UTC\u2212",
    zones: "",
  },
  "es-ES": {
    months: [
      "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre " +
        "diciembre",
      "ene feb mar abr may jun jul ago sept oct nov dic",
      "E F M A M J J A S O N D",
    ],
    weekdays: [
      "domingo lunes martes miércoles jueves viernes sábado",
      "dom lun mar mié jue vie sáb",
      "D L M X J V S",
    ],
    periods: ["a.\u202fm.", "p.\u202fm."],
    numeric: "%e/%n/%Y|%A, %e/%n/%Y|%A, %e/%n/%Y|%e/%n|%A, %e/%n|%A, %e/%n|%n/%Y|%n",
    short: "%e %b %Y|%A, %e de %b de %Y|%A, %e %b %Y|%e %b|%A, %e %b|%A, %e %b|%b %Y|%b",
    long:
      "%e de %B de %Y|%A, %e de %B de %Y|%A, %e de %B de %Y|%e de %B|%A, %e de %B|" +
      "%A, %e de %B|%B de %Y|%B",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A, %e de %B de %Y|%e de %B de %Y|%e %b %Y|%e/%n/%y",
    timeStyles: "%k:%M:%S (%Z)|%k:%M:%S %Z|%k:%M:%S|%k:%M",
    joints: ", | a las |, |, ",
    clock24: "%k|%k:%M|%k:%M:%S",
    afterWeekday: ", ",
    hour12: false,
    zones: "GMT@0 CET@60 CEST@120 EET@120 EEST@180 WET@0 WEST@60",
  },
  "pt-BR": {
    months: [
      "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro " +
        "dezembro",
      "jan. fev. mar. abr. mai. jun. jul. ago. set. out. nov. dez.",
      "J F M A M J J A S O N D",
    ],
    weekdays: [
      "domingo segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado",
      "dom. seg. ter. qua. qui. sex. sáb.",
      "D S T Q Q S S",
    ],
    numeric: "%d/%m/%Y|%A, %d/%m/%Y|%A, %d/%m/%Y|%d/%m|%A, %d/%m|%A, %d/%m|%m/%Y|%n",
    short:
      "%e de %b de %Y|%A, %e de %b de %Y|%A, %e de %b de %Y|%e de %b|%A, %e de %b|" +
      "%A, %e de %b|%b de %Y|%b",
    long:
      "%e de %B de %Y|%A, %e de %B de %Y|%A, %e de %B de %Y|%e de %B|%A, %e de %B|" +
      "%A, %e de %B|%B de %Y|%B",
    monthless: "%Y|%e|%A, %e|%A",
    dateStyles: "%A, %e de %B de %Y|%e de %B de %Y|%e de %b de %Y|%d/%m/%Y",
    timeStyles: "%H:%M:%S %Z|%H:%M:%S %Z|%H:%M:%S|%H:%M",
    joints: " às | às |, |, ",
    afterWeekday: ", ",
    hour12: false,
    zones: "",
  },
  "sv-SE": {
    months: [
      "januari februari mars april maj juni juli augusti september oktober november december",
      "jan. feb. mars apr. maj juni juli aug. sep. okt. nov. dec.",
      "J F M A M J J A S O N D",
    ],
    weekdays: [
      "söndag måndag tisdag onsdag torsdag fredag lördag",
      "sön mån tis ons tors fre lör",
      "S M T O T F L",
    ],
    periods: ["fm", "em"],
    numeric: "%Y-%m-%d|%A, %Y-%m-%d|%A, %Y-%m-%d|%e/%n|%A %e/%n|%A %e/%n|%Y-%m|%n",
    short: "%e %b %Y|%A %e %b %Y|%A %e %b %Y|%e %b|%A %e %b|%A %e %b|%b %Y|%b",
    long: "%e %B %Y|%A %e %B %Y|%A %e %B %Y|%e %B|%A %e %B|%A %e %B|%B %Y|%B",
    monthless: "%Y|%e|%A %e|%A",
    dateStyles: "%A %e %B %Y|%e %B %Y|%e %b %Y|%Y-%m-%d",
    timeStyles: "%H:%M:%S %Z|%H:%M:%S %Z|%H:%M:%S|%H:%M",
    joints: " kl. | kl. | | ",
    hour12: false,
    westOfGreenwich: "GMT\u2212",
    zones: "GMT@0 CET@60 CEST@120 EET@120 EEST@180 WET@0 WEST@60",
  },
  "ja-JP": {
    months: [
      "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
      "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
      "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
    ],
    weekdays: [
      "日曜日 月曜日 火曜日 水曜日 木曜日 金曜日 土曜日",
      "日 月 火 水 木 金 土",
      "日 月 火 水 木 金 土",
    ],
    periods: ["午前", "午後"],
    numeric: "%Y/%n/%e|%Y/%n/%e%A|%Y/%n/%e(%A)|%n/%e|%n/%e%A|%n/%e(%A)|%Y/%n|%n月",
    short:
      "%Y年%n月%e日|%Y年%n月%e日%A|%Y年%n月%e日(%A)|%n月%e日|%n月%e日%A|%n月%e日(%A)|%Y年%n月|%n月",
    long: "%Y年%n月%e日|%Y年%n月%e日%A|%Y年%n月%e日(%A)|%n月%e日|%n月%e日%A|%n月%e日(%A)|%Y年%n月|%n月",
    monthless: "%Y年|%e日|%e日%A|%A",
    dateStyles: "%Y年%n月%e日%A|%Y年%n月%e日|%Y/%m/%d|%Y/%m/%d",
    timeStyles: "%k時%M分%S秒 %Z|%k:%M:%S %Z|%k:%M:%S|%k:%M",
    joints: " | | | ",
    clock12: "%p%k時|%p%k:%M|%p%k:%M:%S",
    clock24: "%k時|%k:%M|%k:%M:%S",
    afterWeekday: "",
    hour12: false,
    zones: "JST@540",
  },
  "zh-CN": {
    months: [
      "一月 二月 三月 四月 五月 六月 七月 八月 九月 十月 十一月 十二月",
      "1月 2月 3月 4月 5月 6月 7月 8月 9月 10月 11月 12月",
      "1 2 3 4 5 6 7 8 9 10 11 12",
    ],
    weekdays: [
      "星期日 星期一 星期二 星期三 星期四 星期五 星期六",
      "周日 周一 周二 周三 周四 周五 周六",
      "日 一 二 三 四 五 六",
    ],
    periods: ["上午", "下午"],
    numeric: "%Y/%n/%e|%Y年%n月%e日%A|%Y/%n/%e%A|%n/%e|%n/%e%A|%n/%e%A|%Y/%n|%n月",
    short: "%Y年%n月%e日|%Y年%n月%e日%A|%Y年%n月%e日%A|%n月%e日|%n月%e日%A|%n月%e日%A|%Y年%n月|%b",
    long: "%Y年%n月%e日|%Y年%n月%e日%A|%Y年%n月%e日%A|%n月%e日|%n月%e日%A|%n月%e日%A|%Y年%n月|%B",
    monthless: "%Y年|%e日|%e日%A|%A",
    dateStyles: "%Y年%n月%e日%A|%Y年%n月%e日|%Y年%n月%e日|%Y/%n/%e",
    timeStyles: "%Z %H:%M:%S|%Z %H:%M:%S|%H:%M:%S|%H:%M",
    joints: " | | | ",
    clock12: "%p%k时|%p%k:%M|%p%k:%M:%S",
    clock24: "%k时|%H:%M|%H:%M:%S",
    afterWeekday: "",
    hour12: false,
    withZone: "%Z *",
    zones: "",
  },
};

export const ENGLISH_ZONE_NAMES = {
  "EST@-300": "Eastern Standard Time",
  "EDT@-240": "Eastern Daylight Time",
  "CST@-360": "Central Standard Time",
  "CDT@-300": "Central Daylight Time",
  "MST@-420": "Mountain Standard Time",
  "MDT@-360": "Mountain Daylight Time",
  "PST@-480": "Pacific Standard Time",
  "PDT@-420": "Pacific Daylight Time",
  "AKST@-540": "Alaska Standard Time",
  "AKDT@-480": "Alaska Daylight Time",
  "HST@-600": "Hawaii-Aleutian Standard Time",
  "AST@-240": "Atlantic Standard Time",
  "ADT@-180": "Atlantic Daylight Time",
  "NST@-210": "Newfoundland Standard Time",
  "NDT@-150": "Newfoundland Daylight Time",
  "GMT@0": "Greenwich Mean Time",
  "BST@60": "British Summer Time",
  "CET@60": "Central European Standard Time",
  "CEST@120": "Central European Summer Time",
  "EET@120": "Eastern European Standard Time",
  "EEST@180": "Eastern European Summer Time",
  "WET@0": "Western European Standard Time",
  "WEST@60": "Western European Summer Time",
  "IST@330": "India Standard Time",
  "JST@540": "Japan Standard Time",
  "CST@480": "China Standard Time",
  "KST@540": "Korean Standard Time",
  "HKT@480": "Hong Kong Standard Time",
  "AEDT@660": "Australian Eastern Daylight Time",
  "AEST@600": "Australian Eastern Standard Time",
  "MSK@180": "Moscow Standard Time",
  "UTC@0": "Coordinated Universal Time",
};
