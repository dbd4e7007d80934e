/* The kinds of work that frames, threads and command lines show, each with its remedy. */
#include "analysis/findings/cpu/work.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"

#define PYTHONS "python python3*"
#define SLOW_COMPRESSORS "xz lzma gzip bzip2 brotli zip 7z 7za 7zz"
#define C_COMPILERS "cc1 cc1plus f951 clang clang++ clang-?? clang++-??"

/* clang-format off */
const struct work_kind unoptimised_work = {
	"in code that was likely built without optimisation",
	"Build it with `-O2`, or with its build tool's release profile.",
	IF_ALONE, 60,
	/* An optimiser leaves none of these as a function of its own. */
	.functions = "std::vector<*::operator[] std::vector<*::size std::array<*::operator[] "
		     "__gnu_cxx::__normal_iterator* std::move<* "
		     "std::forward<* __gnu_debug::* core::*::precondition_check "
		     "*Range<T>?as?core::iter::range::RangeIteratorImpl>::spec_next",
};

static const struct work_kind kinds[] = {
	/* Collectors run inside all other work, and so come first. */
	{ "on garbage collection",
	  "Give it a larger heap (`-Xmx`, `-Xmn`), or allocate less.",
	  ALWAYS, 70,
	  .functions = "VM_G1* VM_GenCollect* VM_ParallelGC* GenCollectedHeap::do_collection",
	  .threads = "GC?Thread* G1?Conc* G1?Refine* ZWorker* XWorker* Shenandoah* VM?Thread" },
	{ "on garbage collection",
	  "Give it a larger heap (`--max-semi-space-size`, `--max-old-space-size`), or "
	  "allocate less.",
	  ALWAYS, 70,
	  .functions = "v8::internal::Heap::Collect* v8::internal::Scavenger* "
		       "v8::internal::MarkCompact* v8::internal::ConcurrentMarking* "
		       "v8::internal::IncrementalMarking* node:[garbage?collection]" },
	{ "on garbage collection",
	  "Raise `GOGC` or `GOMEMLIMIT`, or allocate less.",
	  ALWAYS, 70,
	  .functions = "runtime.gcBgMarkWorker* runtime.gcAssist* runtime.gcDrain* "
		       "runtime.gcStart* "
		       "runtime.gcMark* runtime.GC runtime.bgsweep runtime.bgscavenge "
		       "runtime.sweepone runtime.(?sweepLocked).sweep* runtime.wbBufFlush*" },
	{ "on garbage collection",
	  "Call `gc.collect()` less often. While it builds large structures, turn the "
	  "collector off "
	  "with `gc.disable()`, or raise `gc.set_threshold()`.",
	  ALWAYS, 90,
	  .functions = "<GC>" },

	/* Watching the program. */
	{ "under Valgrind, which makes code many times slower",
	  "Use it only in the runs that look for memory errors, or build with "
	  "`-fsanitize=address` instead.",
	  ALWAYS, 90,
	  .wrappers = "valgrind* memcheck-* callgrind-* helgrind-*" },
	{ "in the checks of a sanitizer, a race detector or another instrumented build",
	  "Use such a build only in the runs that need it.",
	  ALWAYS, 90,
	  .functions = "__asan* __tsan* __msan* __ubsan* __sanitizer* racecall* racefunc* "
		       "runtime.race* mcount _mcount __mcount_internal __gcov* "
		       "__cyg_profile_func_*",
	  .paths = "*/lib?san.so* */libubsan.so*" },
	{ "in a trace function, such as that of coverage, a profiler or a debugger",
	  "Turn that off in the runs that do not need it.",
	  ALWAYS, 90,
	  .functions = "pytracer.py:* sysmon.py:* trace.py:Trace.*trace* bdb.py:Bdb.*dispatch* "
		       "profile.py:Profile.trace_dispatch* tracemalloc.py:*",
	  .paths = "*/coverage/tracer.* */_lsprof.* */line_profiler/*.so" },
	{ "formatting tracebacks or inspecting the stack",
	  "Do that only when the result is shown. In Python, `sys._getframe()` finds a caller "
	  "cheaply.",
	  ALWAYS, 90,
	  .functions = "traceback.py:* inspect.py:stack inspect.py:getouterframes "
		       "inspect.py:getframeinfo inspect.py:getsource* runtime.Stack "
		       "runtime.Caller* backtrace backtrace_symbols" },
	{ "logging",
	  "Raise the log level, or log less inside loops.",
	  ALWAYS, 90,
	  .functions = "logging/__init__.py:* log.Print* log.(?Logger).* log/slog.*" },
	{ "making and throwing exceptions",
	  "Return a value for the cases that are common.",
	  ALWAYS, 90,
	  .functions = "__cxa_throw _Unwind_RaiseException _Unwind_Resume JVM_FillInStackTrace "
		       "OptoRuntime::handle_exception* OptoRuntime::rethrow* "
		       "exception_handler_for_pc* v8::internal::Isolate::Capture*Stack*" },

	/* Compiling at run time. */
	{ "compiling Python modules that have no cached .pyc file",
	  "Let Python write `__pycache__` (see `-B` and `PYTHONDONTWRITEBYTECODE`), or run "
	  "`python -m compileall` once.",
	  ALWAYS, 90,
	  .functions = "<frozen*>:*.source_to_code rewrite.py:_rewrite_test" },
	{ "compiling regular expressions",
	  "Compile each pattern once, outside the loop, and keep it.",
	  ALWAYS, 90,
	  .functions = "_compiler.py:_code _parser.py:_parse_sub _compiler.py:compile regcomp "
		       "pcre*_compile* std::__detail::_Compiler<* regexp.Compile* regexp.compile "
		       "regexp.MustCompile* v8::internal::RegExp*::Compile* "
		       "*java.util.regex.Pattern.compile* Perl_re_op_compile" },

	/* Serialising. */
	{ "reading or writing YAML with PyYAML's pure-Python code",
	  "Use `yaml.CSafeLoader` or `yaml.CSafeDumper`, which are several times faster, and load "
	  "each file once.",
	  ALWAYS, 80,
	  .paths = "*/yaml/scanner.py */yaml/parser.py */yaml/reader.py */yaml/composer.py "
		   "*/yaml/emitter.py */yaml/serializer.py" },
	{ "making deep copies",
	  "Copy only the parts that change, or share the object.",
	  ALWAYS, 80,
	  .functions = "copy.py:*deepcopy* copy.py:_reconstruct node::*StructuredClone* "
		       "v8::internal::ValueSerializer::* v8::internal::ValueDeserializer::*" },
	{ "copying objects, as `{...a}` and `Object.assign` do",
	  "If a loop copies an object to add each key, change one object, or a `Map`, in place.",
	  IF_ALONE, 90,
	  .functions = "Builtins_CloneObject* Builtins_CopyDataProperties* Builtins_ObjectAssign "
		       "v8::internal::Runtime_CopyDataProperties*" },
	{ "passing items between processes",
	  "Send fewer and larger items, as a larger `chunksize` does, or less data with each.",
	  ALWAYS, 70,
	  .functions = "pool.py:Pool._handle_* pool.py:IMapIterator.next queues.py:SimpleQueue.* "
		       "queues.py:Queue._feed connection.py:_ConnectionBase.* "
		       "process.py:_ExecutorManagerThread.*" },
	{ "parsing or writing JSON",
	  "Convert each document once and keep the result, or use a faster library.",
	  IF_ALONE, 60,
	  .functions = "encoding/json.* v8::internal::Json* v8::internal::Builtin_Json* "
		       "*com.fasterxml.jackson.* *com.google.gson.*",
	  .paths = "*/json/*.py */simplejson/*.py */libjson* */libjansson*" },
	{ "parsing, searching or writing XML or HTML",
	  "Parse each document once, or use a faster parser, such as lxml.",
	  IF_ALONE, 60,
	  .functions = "encoding/xml.* *org.apache.xerces.*",
	  .paths = "*/xml/*.py */html/parser.py */bs4/*.py */html5lib/*.py */libexpat* "
		   "*/libxml2*" },
	{ "serialising objects",
	  "Pass or store less data, or convert it once and keep the result.",
	  IF_ALONE, 60,
	  .functions = "pickle.py:* reduction.py:* encoding/gob.* *java.io.Object*putStream.*",
	  .paths = "*/_pickle.* */tomllib/*.py */yaml/*.py */libyaml*" },
	{ "parsing dates",
	  "Use `datetime.fromisoformat`, or keep the result for each distinct text.",
	  IF_ALONE, 70,
	  .paths = "*/_strptime.py */dateutil/parser/*" },
	{ "indexing or walking a data frame, likely row by row",
	  "Work on whole columns instead.",
	  ALWAYS, 90,
	  .functions = "frame.py:DataFrame.iterrows frame.py:DataFrame.apply "
		       "indexing.py:_*Indexer.*" },

	/* A command line says less than the frames above, and more than those below. */
	{ "running under coverage or a profiler, which likely slowed it",
	  "Turn that off in the runs that do not need it.",
	  ALWAYS, 50,
	  .programs = PYTHONS,
	  .arguments = "coverage */coverage */python3-coverage --cov --cov=* cProfile tracemalloc "
		       "tracemalloc=* -Xtracemalloc* */kernprof memory_profiler" },
	{ "running with its JIT compiler off or held back",
	  "Drop the option that does that, such as `-Xint`, `-Xcomp` or `--jitless`.",
	  ALWAYS, 80,
	  .programs = "java node",
	  .arguments = "-Xint -Xcomp -Djava.compiler=NONE --jitless --no-opt" },
	{ "in a debug build",
	  "Use a release build, as from `cargo build --release`.",
	  IF_ALONE, 60,
	  .programs = "python3*-dbg python3*d */target/debug/* target/debug/*" },

	{ "loading certificates for TLS",
	  "Each new SSL context or client loads them all again: make one, and reuse it.",
	  IF_ALONE, 90,
	  .functions = "ssl.py:create_default_context ssl.py:SSLContext.load_default_certs "
		       "SSL_CTX_load_verify_* SSL_CTX_set_default_verify_* X509_STORE_load_* "
		       "X509_load_cert_* crypto/x509.(?CertPool).AppendCertsFromPEM" },
	{ "building `Intl` formatters",
	  "Build each once, and reuse it. `toLocaleString` with options builds one at each call.",
	  IF_ALONE, 90,
	  .functions = "v8::internal::JS*Format::New v8::internal::JSCollator::New" },
	{ "running queries",
	  "If they scan whole tables, as `EXPLAIN` would show, add an index. Otherwise run fewer.",
	  IF_ALONE, 70,
	  .functions = "sqlite3_step sqlite3VdbeExec standard_ExecutorRun",
	  .programs = "sqlite3", .stacks_overrule = true },
	{ "deriving keys or hashing passwords, which is slow by design",
	  "Derive each key once. In tests, use few rounds.",
	  IF_ALONE, 90,
	  .functions = "PKCS5_PBKDF2_HMAC* EVP_PBE_scrypt* crypt crypt_r crypt_rn argon2_* "
		       "*.BCrypt.* golang.org/x/crypto/bcrypt.* golang.org/x/crypto/pbkdf2.* "
		       "golang.org/x/crypto/scrypt.* "
		       "hashlib.py:pbkdf2_hmac crypt.py:crypt hashers.py:*",
	  .paths = "*/bcrypt/*.py */_bcrypt.* */bcrypt_lib.node */passlib/*.py */argon2/*.py",
	  .programs = "bcrypt argon2 mkpasswd htpasswd" },
	{ "making keys",
	  "Make them once and keep them. Elliptic-curve keys take far less than RSA keys.",
	  IF_ALONE, 90,
	  .functions = "BN_generate_prime* RSA_generate_* crypto/rsa.Generate*",
	  .programs = "openssl ssh-keygen",
	  .arguments = "genrsa dhparam rsa rsa:* RSA" },
	{ "hashing",
	  "Hash each input once and keep the result, or use a faster hash or fewer rounds.",
	  IF_IN_ONE_RUN, 50,
	  .functions = "EVP_Digest EVP_DigestUpdate EVP_DigestFinal* SHA1_* SHA256_* SHA512_* "
		       "MD5_* HMAC* crypto/sha* crypto/md5.* hmac.py:* hashlib.py:* "
		       "*sun.security.provider.DigestBase.*",
	  .paths = "*/_hashlib.*",
	  .programs = "md5sum sha*sum b2sum cksum" },

	/* Git inflates objects whatever it does, so it comes before the compressors. */
	{ "on its own work, likely walking the history",
	  "Write a commit graph with `git commit-graph write --reachable --changed-paths`, or ask "
	  "for fewer commits. Searches of each change, such as `-S`, `-G` and `--follow`, cost most.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "git",
	  .arguments = "log rev-list blame shortlog describe merge-base --contains" },
	{ "on its own work, likely checking or hashing the files of the work tree",
	  "Ignore generated folders, or skip untracked files with `git status -uno`. If a copy or "
	  "`touch` made the index stale, run `git update-index --refresh` once.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "git", .arguments = "status add ls-files stash diff-index diff-files" },
	{ "on its own work, likely comparing files or looking for renames",
	  "Name the paths that matter, or give it `--no-renames`, `--name-only` or `--quiet` if "
	  "those say enough.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "git", .arguments = "diff diff-tree show" },
	{ "on its own work, likely compressing or indexing a pack of objects",
	  "Fetch less with `--depth` or `--filter=blob:none`. If it repacks, do that less often "
	  "(`gc.auto`), and without `--aggressive`.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "git", .arguments = "pack-objects index-pack unpack-objects" },

	{ "on its own work, likely compressing at a high level",
	  "A lower level or a faster format, such as dpkg-deb's `-Zzstd -z1`, is several times "
	  "faster, and makes a larger file.",
	  IF_IN_ONE_RUN, 80, .is_optional = true,
	  .programs = "dpkg-deb rpmbuild",
	  .arguments = "-z7 -z8 -z9 -z1? -z2? -Sextreme --compression-level=9 "
		       "_binary_payload?w9* _binary_payload?w19*" },
	{ "on its own work, likely compressing the package",
	  "Choose a faster format or a lower level: `-Zzstd -z1` for dpkg-deb, `_binary_payload "
	  "w3.zstdio` for rpmbuild, or `-comp zstd` for mksquashfs.",
	  IF_IN_ONE_RUN, 70,
	  .programs = "dpkg-deb rpmbuild mksquashfs",
	  .arguments = "-b --build -bb -ba -Z* -comp *.squashfs *.sqfs" },
	{ "on its own work, likely compressing the archive",
	  "Give it `-0` if a larger file will do.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "jar", .arguments = "c*f* -c*f* --create" },
	{ "on its own work, likely decompressing",
	  "Keep the files unpacked, unpack only those that are needed, or pack them with zstd.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "unzip gunzip unxz bunzip2 zcat xzcat bzcat rpm2cpio unsquashfs dpkg-deb" },
	{ "compressing at a high level",
	  "A lower level is several times faster, and makes slightly larger files. `xz -T0`, "
	  "`zstd -T0` and `pigz` also use every core.",
	  IF_IN_ONE_RUN, 70, .is_optional = true,
	  .programs = SLOW_COMPRESSORS " zstd pigz pbzip2 lz4",
	  .arguments = "-9* -?9* -??9* -8 -7 -15 -16 -17 -18 -e --extreme --best --ultra -mx*9" },
	{ "decompressing",
	  "Keep the data unpacked, or store it in a format that unpacks faster, such as "
	  "zstd or lz4.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "inflate BZ2_bzDecompress ZSTD_decompress* "
		       "_compression.py:DecompressReader.* "
		       "gzip.py:_GzipReader.* *.py:decompress compress/flate.(?decompressor).*",
	  .programs = SLOW_COMPRESSORS,
	  .arguments = "-d -d? -?d -d?? --decompress -t --test x" },
	{ "compressing",
	  "Use a lower level, or a compressor that is faster or uses all the cores, such as "
	  "`zstd -T0`, `pigz` or `xz -T0`.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "deflate BZ2_bzCompress ZSTD_compress* BrotliEncoder* *.py:compress "
		       "gzip.py:GzipFile.write bz2.py:BZ2File.write lzma.py:LZMAFile.write "
		       "zipfile.py:_ZipWriteFile.* compress/flate.(?compressor).*",
	  .programs = SLOW_COMPRESSORS },
	{ "compressing or decompressing",
	  "Use a lower level, or a faster format, such as zstd or lz4.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "tarfile.py:_Stream.* compress/* node::*Zlib*",
	  .paths = "*/libz.so* */liblzma.so* */libbz2.so* */libzstd.so*" },

	{ "optimising at link time",
	  "Leave out `-flto` in builds for development, or use `-flto=auto` or `-flto=thin`.",
	  IF_ALONE, 50,
	  .programs = "lto1*" },
	{ "compiling and optimising one file",
	  "Split that file, or lower its level of optimisation in builds for development.",
	  IF_IN_ONE_RUN, 50,
	  .programs = C_COMPILERS " rustc",
	  .arguments = "-O2 -O3 -Ofast opt-level=3" },
	{ "compiling one file",
	  "Split it so that its parts compile side by side, precompile its headers, or keep the "
	  "result with ccache.",
	  IF_IN_ONE_RUN, 50,
	  .programs = C_COMPILERS },
	{ "compiling",
	  "Keep the build's cache between runs, or split the unit into parts that compile side by "
	  "side.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "rustc javac compile" },
	{ "compiling code as it ran",
	  "Keep one process running, so that it compiles once. For a short run of Java, try "
	  "`-XX:TieredStopAtLevel=1`.",
	  IF_ALONE, 50,
	  .functions = "v8::internal::Compiler::* node:[compilation] CompileBroker::*",
	  .paths = "*/numba/core/* */llvmlite/*",
	  .threads = "C1?Compiler* C2?Compiler*" },

	{ "matching regular expressions",
	  "If a pattern has nested or overlapping repeats, as `(a+)+` has, it backtracks: rewrite "
	  "it. Otherwise match less text, or search for plain strings.",
	  IF_ALONE, 70,
	  .functions = "re/__init__.py:* regexec re_search* pcre*_match* pcre*_exec "
		       "Perl_regexec_flags std::__detail::_Executor<* regexp.(?Regexp).* "
		       "Builtins_RegExp* RegExp:* node:[regular?expression] "
		       "v8::internal::*RegExp* *java.util.regex.*",
	  .paths = "*/regex/*.py */_regex.* */libpcre* */libonig* */libre2*" },
	{ "matching regular expressions",
	  "Give it `-F` if the patterns are plain strings, above all if they are many, and set "
	  "`LC_ALL=C` if the text is ASCII, since a UTF-8 locale is slower.",
	  IF_IN_ONE_RUN, 70,
	  .programs = "grep egrep" },
	{ "comparing text by the rules of the locale",
	  "If the order of bytes will do, set `LC_ALL=C`, or compare the strings directly.",
	  ALWAYS, 70,
	  .functions = "*strcoll* *strxfrm* *wcscoll* *wcsxfrm* icu_*Collat* ucol_* "
		       "v8::internal::*LocaleCompare*" },

	/* Tools that have a usual reason to be slow. The calls below would say less of them. */
	{ "collecting tests",
	  "If collection walks folders that hold no tests, set `testpaths` or `norecursedirs`, or "
	  "name the tests' folder. Otherwise look for very large parametrisations.",
	  IF_ALONE, 80,
	  .functions = "main.py:Session.*collect* main.py:pytest_collection "
		       "runner.py:pytest_make_collect_report*" },
	{ "discovering tests",
	  "Start discovery in the tests' own folder, with `-s`.",
	  IF_ALONE, 80,
	  .functions = "loader.py:TestLoader._find_test*" },
	{ "walking folders",
	  "Prune those that do not matter, such as `.git` and `node_modules`, or walk once and keep "
	  "the list.",
	  IF_ALONE, 70,
	  .functions = "os.py:*walk <frozen?os>:*walk glob.py:* pathlib.py:Path.*glob "
		       "path/filepath.Walk* nftw fts_read" },
	{ "on make's own work, likely expanding variables and functions",
	  "Set variables that use `$(wildcard …)`, `$(foreach …)` or `$(call …)` with `:=`, "
	  "and look for large `$(eval …)` loops, a long `VPATH` and many included files.",
	  IF_ALONE, 70,
	  .programs = MAKES, .arguments = "-r -R -rR -Rr --no-builtin-*" },
	{ "on make's own work, likely searching implicit rules or expanding variables",
	  "If it needs no built-in rules, run `make -r`, and shorten `VPATH`. Set variables that "
	  "use `$(wildcard …)`, `$(foreach …)` or `$(call …)` with `:=`, and look for large "
	  "`$(eval …)` loops and many included files.",
	  IF_ALONE, 70,
	  .programs = MAKES },
	{ "on its own work, likely running the project's CMake code or generating build files",
	  "`--profiling-format=google-trace` with `--profiling-output` shows which commands cost "
	  "most. Look for `file(GLOB_RECURSE)` and loops over long lists, and keep the build folder.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "cmake" },
	{ "on its own work, likely rewriting the archive and its index",
	  "Add all the members in one run, or make a thin archive with `--thin`.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "ar *-ar ranlib *-ranlib" },
	{ "on its own work, likely checking types",
	  "Turn on `incremental` and `skipLibCheck`, and narrow `include` and `types`.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "node", .arguments = "tsc */tsc */tsc.js" },
	{ "on its own work, likely checking files that have not changed",
	  "Give it `--cache`, and have it ignore generated folders.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "node",
	  .arguments = "*/eslint */eslint.js */prettier */prettier.cjs */stylelint" },
	{ "on its own work, likely matching regular expressions",
	  "Set `LC_ALL=C` if the text is ASCII, since a UTF-8 locale is slower. Avoid "
	  "back-references, and put an address before each `s` of a long script.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "sed" },
	{ "running its awk program",
	  "Look for a loop over all the keys at each line, which an array's index can replace, or "
	  "a string that grows. With gawk, `LC_ALL=C` is faster if the text is ASCII.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "awk gawk mawk nawk" },
	{ "parsing JSON and running its filter",
	  "Look for a search of an array for each item, which `INDEX` can replace, or a `reduce` "
	  "that copies its result at each step. Otherwise give it less input.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "jq gojq" },
	{ "on its own work, likely finding the fewest changed lines",
	  "Use `cmp` or `diff -q` if it matters only whether they differ, or try "
	  "`--speed-large-files`.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "diff" },
	{ "on its own work, likely computing checksums or compressing",
	  "Drop `-c` if sizes and times show what changed. On a fast link, drop `-z` and add `-W`.",
	  IF_IN_ONE_RUN, 60,
	  .programs = "rsync",
	  .arguments = "--checksum --compress -c -z -ac* -az* -avc* -avz* -rc*" },

	{ "sorting",
	  "If it sorts by a locale and the order of bytes will do, `LC_ALL=C` is several times "
	  "faster.",
	  IF_IN_ONE_RUN, 50,
	  .programs = "sort", .stacks_overrule = true },
	{ "sorting",
	  "Sort once, outside any loop, or keep the items in a heap or a tree.",
	  IF_IN_ONE_RUN, 50,
	  .functions = "qsort* std::sort<* std::__introsort_loop<* std::stable_sort<* "
		       "sort.Sort sort.Slice* sort.Stable sort.Strings sort.Ints "
		       "slices.Sort* Builtins_ArrayTimSort Builtins_ArrayPrototypeSort node:sort "
		       "*java.util.*Sort.*" },
	{ "searching lists item by item",
	  "Keep the items in a set or a map.",
	  IF_ALONE, 90,
	  .functions = "Builtins_ArrayIncludes* Builtins_ArrayIndexOf* std::find<* "
		       "std::__find_if<* "
		       "Perl_pp_grepwhile lfind lsearch slices.Contains* slices.Index* "
		       "*java.util.*List.indexOf* "
		       "*java.util.*List.contains* *java.util.LinkedList.node*" },
	{ "finding the ends of strings",
	  "A loop that calls `strlen`, `strcat` or `sscanf` reads the whole string each time. Keep "
	  "its length, or parse with `strtol` and the like.",
	  IF_ALONE, 90,
	  .functions = "strlen strcat strncat rawmemchr" },
	{ "comparing strings",
	  "If that is a search through a list, keep the items in a set or a map.",
	  IF_ALONE, 70,
	  .functions = "strcmp strcasecmp* strncmp memcmp memcmpeq memeqbody "
		       "Builtins_StringEqual" },
	{ "copying memory",
	  "A string or an array is likely copied whole for each piece that is added or removed. "
	  "Join the pieces once, use a queue, or pass it by reference.",
	  IF_ALONE, 70,
	  .functions = "memcpy memmove runtime.concatstring* runtime.memmove "
		       "v8::internal::String::*Flat* v8::internal::Builtin_ArrayConcat "
		       "v8::internal::Builtin_Array*hift *_arraycopy*" },
	{ "allocating and freeing memory",
	  "Reuse objects and buffers, or reserve their room in advance.",
	  IF_ALONE, 50,
	  .functions = "malloc calloc realloc free _int_malloc _int_free* operator?new* "
		       "operator?delete* runtime.mallocgc" },
	{ "running the shell's own commands",
	  "If that loop waits for something, add a `sleep` to it. If it works through "
	  "data, one run "
	  "of `awk` or the like is many times faster.",
	  IF_IN_ONE_RUN, 70,
	  .programs = "sh bash dash zsh ksh" },
};
/* clang-format on */

const struct work_table known_work = { kinds, ARRAY_SIZE(kinds) };
