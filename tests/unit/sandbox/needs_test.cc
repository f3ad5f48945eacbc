#include "sandbox/needs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

namespace stockade {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

Needs Python(std::string_view code) { return ScanNeeds(code, Language::kPython); }
std::set<std::string> Modules(std::string_view code) { return Python(code).python_modules; }
std::string Node(std::string_view code) { return ScanNeeds(code, Language::kJavaScript).node; }

TEST(PythonNeeds, FindsEveryFormOfImport) {
  EXPECT_THAT(
      Modules("import a.x as y, b\nfrom c.d import (e,\n f)\nif 1: import g; import h\n"
              "def f():\n\timport \\\n i\n__import__('j.k')\nimportlib.import_module(\"l\")"),
      ElementsAre("a", "b", "c", "g", "h", "i", "j", "l"));
}

TEST(PythonNeeds, UsingASocketIsANeedButImportingTheModuleIsNot) {
  for (const char* code : {"socket.socket()", "socket.create_connection(a)", "import smtplib",
                           "from socket import AF_INET, socket", "asyncio.open_connection(a)"}) {
    EXPECT_NE(Python(code).processes, "") << code;
  }
  EXPECT_EQ(Python("import socket\nfrom socket import timeout\nsocket.timeout").processes, "");
}

TEST(PythonNeeds, LooksInsideAFence) {
  EXPECT_THAT(Modules("```python\r\n  import a\r\n```"), ElementsAre("a"));
}

TEST(PythonNeeds, IgnoresWhatOnlyLooksLikeAnImport) {
  EXPECT_TRUE(Python("# import a\ns = 'import b; \\' import c'\n'''\nimport d\nos.system('')\n'''\n"
                     "from . import e\nfrom .f import g\nyield from h\nraise X from i\nmy.system()")
                  .light());
}

TEST(PythonNeeds, AGuardedImportIsNotNeededButItsFallbackIs) {
  for (const char* handler : {"except ImportError:", "except:", "except KeyError: pass\nexcept:",
                              "except (OSError, ModuleNotFoundError) as e:"}) {
    EXPECT_THAT(
        Modules(std::string("try:\n  import a, subprocess\n") + handler + "\n  import b\nimport c"),
        ElementsAre("b", "c"))
        << handler;
  }
  EXPECT_TRUE(Python("try: import subprocess\nexcept ImportError: pass").light());
  EXPECT_THAT(Modules("with suppress(ImportError):\n import a\nif TYPE_CHECKING:\n import b\n"),
              IsEmpty());
}

TEST(PythonNeeds, AHandlerForOtherErrorsGuardsNothing) {
  EXPECT_THAT(Modules("try:\n import a\nexcept Exception as e:\n print(e)\n"
                      "try:\n import b\nfinally:\n pass\ntry:\n pass\nexcept ImportError:\n pass"),
              ElementsAre("a", "b"));
}

TEST(PythonNeeds, FindsProcessesAndThreads) {
  for (const char* code :
       {"import subprocess", "import os\nos.system('ls')", "from os import path, popen"}) {
    EXPECT_NE(Python(code).processes, "") << code;
  }
  for (const char* code : {"from threading import Thread", "await asyncio.to_thread(f)",
                           "futures.ThreadPoolExecutor()"}) {
    EXPECT_TRUE(Python(code).only_wishes() && !Python(code).light()) << code;
  }
  EXPECT_EQ(Python("import os, asyncio\nos.path.join('a')\nplatform.system()").processes, "");
}

TEST(PythonNeeds, EndsOnBrokenCode) {
  for (const char* code : {"'", "'\\", "\\", "'''", "import", "except:", ")))", "from"}) {
    EXPECT_TRUE(Python(code).light()) << code;
  }
}

TEST(JavaScriptNeeds, FindsModulesThatOnlyNodeHas) {
  EXPECT_EQ(Node("const {execSync} = require('child_process')"), "child_process");
  EXPECT_EQ(Node("import zlib from \"node:zlib\""), "zlib");
  EXPECT_EQ(Node("try { f() } catch {}\nawait import('stream/promises')"), "stream");
  EXPECT_EQ(Node("require('fs'); // require('net')\n/* require('net') */ `require('net')`"), "");
  EXPECT_EQ(Node("try { if (a) {} require('zlib') } catch {}"), "");
}

}  // namespace
}  // namespace stockade
