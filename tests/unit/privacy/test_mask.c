#include "support/support.h"

#include "privacy/mask.h"

static void assert_masker_gives(struct masker *masker, enum text_kind kind, const char *text,
				const char *expected)
{
	AUTO(buffer_deinit) struct buffer storage = { 0 };
	AUTO(buffer_deinit) struct buffer out = { 0 };

	mask_text(masker, kind, list_from(&storage, text), &out);
	for (size_t i = 0; i + 1 < out.size; i++)
		if (!out.data[i])
			out.data[i] = '|';
	assert_string_equal(buffer_string(&out), expected);
}

static void assert_masks(const char *argv, const char *expected)
{
	AUTO(masker_destroy_at) struct masker *masker = masker_create();

	assert_masker_gives(masker, TEXT_ARGV, argv, expected);
}

static void secrets_are_hidden(void **state)
{
	static const char *const cases[][2] = {
		{ "app|--password=x y|next", "app|--password=***|next" },
		{ "app|--token|x y|next", "app|--token|***|next" },
		{ "app|--db-pass|-x", "app|--db-pass|***" },
		{ "env|API_KEY=x|PGPASSWORD=y|MYSQL_PWD=z|make",
		  "env|API_KEY=***|PGPASSWORD=***|MYSQL_PWD=***|make" },
		{ "java|-Dauth.clientSecret=x", "java|-Dauth.clientSecret=***" },
		{ "git|clone|https://me:p@ss@host/a@b", "git|clone|https://me:***@host/a@b" },
		{ "psql|postgres://me:a/b@host/db", "psql|postgres://me:***@host/db" },
		{ "git|https://0123456789abcdef01234@host", "git|https://***@host" },
		{ "curl|https://host/?a=1&token=x&b=2", "curl|https://host/?a=1&token=***&b=2" },
		{ "curl|-H|Authorization: Basic eA==|url", "curl|-H|Authorization: ***|url" },
		{ "curl|-u|me:x|url", "curl|-u|me:***|url" },
		{ "curl|-d|{\"password\": \"x y\", \"a\": 1}",
		  "curl|-d|{\"password\": \"***\", \"a\": 1}" },
		{ "mysql|-px|db", "mysql|-p***|db" },
		{ "sshpass|-p|x|ssh|-p|22", "sshpass|-p|***|ssh|-p|22" },
		{ "docker|--env=DB_PASSWORD=a b;c|image", "docker|--env=DB_PASSWORD=***|image" },
		{ "curl|-uadmin:x|-su|me:y|--user=me:a;b",
		  "curl|-uadmin:***|-su|me:***|--user=me:***" },
		{ "env|DBPASS=x|API_KEY_2=x|GH_TOKEN_RO=x|NO_PROXY_PASSWORD=x|Uid=a;Pwd=x",
		  "env|DBPASS=***|API_KEY_2=***|GH_TOKEN_RO=***|NO_PROXY_PASSWORD=***|Uid=a;Pwd=**"
		  "*" },
		{ "ansible|-e|a=1 password=x;y b=2", "ansible|-e|a=1 password=*** b=2" },
		{ "/opt/db/mysql|-px|NPM_TOKEN_JS=x", "/opt/db/mysql|-p***|NPM_TOKEN_JS=***" },
		{ "python3|-c|run(['app','--token','x']) ",
		  "python3|-c|run(['app','--token','***']) " },
		{ "keytool|-storepass|x", "keytool|-storepass|***" },
		{ "aws|set|aws_secret_access_key|x", "aws|set|aws_secret_access_key|***" },
		{ "psql|-c|ALTER USER a PASSWORD 'x y';", "psql|-c|ALTER USER a PASSWORD '***';" },
		{ "curl|-H|Cookie: a=\"x\"; b=y", "curl|-H|Cookie: ***" },
		{ "gh|ghp_0123456789abcdefghij", "gh|***" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_masks(cases[i][0], cases[i][1]);
}

static void secrets_inside_scripts_are_hidden(void **state)
{
	static const char *const cases[][2] = {
		{ "sh|-c|API_KEY=x make; app --token y z",
		  "sh|-c|API_KEY=*** make; app --token *** z" },
		{ "sh|-c|app --password='x y' z", "sh|-c|app --password='***' z" },
		{ "sh|-c|app --password x\\ y z", "sh|-c|app --password *** z" },
		{ "sh|-c|app --token $(echo x) z", "sh|-c|app --token $(***) z" },
		{ "sh|-c|echo password = \"x y\" z", "sh|-c|echo password = \"***\" z" },
		{ "sh|-c|grep passwd: f && make", "sh|-c|grep passwd: *** && make" },
		{ "sh|-c|app '--token' 'x y' z", "sh|-c|app '--token' '***' z" },
		{ "sh|-c|app --token \\\n x z", "sh|-c|app --token \\\n *** z" },
		{ "sh|-c|env 'API_KEY=x y' z", "sh|-c|env 'API_KEY=***' z" },
		{ "ssh|host|app --token \\\"x y\\\" z", "ssh|host|app --token *** z" },
		{ "ssh|host|sh -c 'app --token '\"'\"'x y'\"'\"' z'",
		  "ssh|host|sh -c 'app --token '\"'\"'***'\"'\"' z'" },
		{ "sh|-c|a 'b --token x'; c --secret 'y z' w",
		  "sh|-c|a 'b --token ***'; c --secret '***' w" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_masks(cases[i][0], cases[i][1]);
}

static void ordinary_arguments_are_kept(void **state)
{
	static const char *const cases[] = {
		"cc|-c|password.c|-o|token.o|-DNDEBUG=1",
		"docker|--password-stdin|registry",
		"ansible-playbook|--vault-password-file|v.txt|--ask-pass|site.yml",
		"env|PWD=/home|MONKEY=1|BYPASS=1|TOKENIZERS=2",
		"git|clone|ssh://git@host:22/a@b",
		"mkdir|src/login|-p|dir||",
		"gcc|-I/usr/include/mysql|-pthread|-DUSE_AUTH=OFF",
		"docker|run|-u|1000:1000|-v|/etc/passwd:/etc/passwd:ro",
		"npm|http://[::1]:80/@scope/pkg",
		"ssh|-o|PasswordAuthentication=no|h|sudo -p \"password:\" -u root sh",
		"pytest|test_token::case",
		"sh|-c|echo 'unclosed",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_masks(cases[i], cases[i]);
}

static void random_text_keeps_its_number_of_arguments(void **state)
{
	static const char *const pieces[] = { "|",   " ",     "'",   "\"", "\\",      "=",     ":",
					      "://", "@",     "/",   "\n", "--token", "KEY",   "-u",
					      "-p",  "mysql", "ssh", "x",  "'\"'\"'", "Bearer" };
	uint64_t seed = 7;

	for (int round = 0; round < 20000; round++) {
		AUTO(buffer_deinit) struct buffer text = { 0 };
		AUTO(buffer_deinit) struct buffer storage = { 0 };
		AUTO(buffer_deinit) struct buffer out = { 0 };
		int balance = 0;

		for (int64_t n = random_below(&seed, 10); n; n--)
			buffer_append_string(&text,
					     pieces[random_below(&seed, ARRAY_SIZE(pieces))]);
		AUTO(masker_destroy_at) struct masker *masker = masker_create();

		mask_text(masker, TEXT_ARGV, list_from(&storage, buffer_string(&text)), &out);
		for (size_t i = 0; i < storage.size; i++)
			balance += !storage.data[i];
		for (size_t i = 0; i < out.size; i++)
			balance -= !out.data[i];
		if (balance)
			fail_msg("arguments were joined in: %s", text.data);
	}
}

/* Left to run its course, each of these would take minutes. */
static void an_argument_made_to_be_slow_is_hidden_instead(void **state)
{
	static const char *const pieces[] = { "\\", "-u=x,", "?key=[", "-ux" };

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		AUTO(buffer_deinit) struct buffer argv = { 0 };
		AUTO(buffer_deinit) struct buffer out = { 0 };

		buffer_append_string(&argv, "curl --token ");
		while (argv.size < 1 << 20)
			buffer_append_string(&argv, pieces[i]);
		buffer_append_byte(&argv, 'x');
		AUTO(masker_destroy_at) struct masker *masker = masker_create();

		mask_text(masker, TEXT_ARGV, buffer_bytes(&argv), &out);
		assert_string_equal(buffer_string(&out), "curl --token ***");
	}
}

/* The variable is all that tells of the secret. */
static void assert_masks_with(const char *variable, enum text_kind kind, const char *text,
			      const char *expected)
{
	AUTO(masker_destroy_at) struct masker *masker = masker_create();

	masker_learn_variables(masker, bytes_of(variable));
	assert_masker_gives(masker, kind, text, expected);
}

static void a_long_value_is_hidden_however_it_is_encoded(void **state)
{
	static const char *const forms[] = {
		"it's \"a\\n%41\" é&/z",
		"it'\\''s \"a\\n%41\" é&/z",
		"it'\"'\"'s \"a\\n%41\" é&/z",
		"it\\'s\\ \\\"a\\\\n%41\\\"\\ \\303\\251\\&/z",
		"it's \\\"a\\\\n%41\\\" \\u00e9\\u0026\\/z",
		"it%27s%20%22a%5Cn%2541%22%20%C3%A9%26%2Fz",
		"it%27s+%22a%5cn%2541%22+%c3%a9%26/z",
		"it&apos;s &quot;a\\n%41&quot; é&amp;/z",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		AUTO_FREE char *argv = xasprintf("app|<%s>", forms[i]);

		assert_masks_with("A_TOKEN=it's \"a\\n%41\" é&/z", TEXT_ARGV, argv, "app|<***>");
	}
}

static void values_are_hidden_without_being_spelt_out(void **state)
{
	static const char *const cases[][3] = {
		{ "PGPASSWORD=postgres", "/opt/postgres/bin/postgres|-D|/srv/postgres",
		  "/opt/postgres/bin/postgres|-D|/srv/***" },
		{ "PGPASSWORD=postgres", "/bin/sh|/opt/postgres/run|postgres",
		  "/bin/sh|/opt/postgres/run|***" },
		{ "PGPASSWORD=postgres", "app: user postgres", "app: user ***" },
		{ "PGPASSWORD=make", "make|make|--a=make|-xmake|makefile|a/make",
		  "make|***|--a=***|-x***|makefile|a/make" },
		{ "PGPASSWORD=abc", "sh|-c|app 'abc' abcd", "sh|-c|app '***' abcd" },
		{ "A_PASSPHRASE=made up words", "app|made|up|words|up", "app|***|***|***|up" },
		{ "A_PASSPHRASE=app made-up", "app|made-up", "app|***" },
		{ "A_KEY=the first made-up line\nthe other made-up line\n",
		  "app|the other made-up line", "app|***" },
		{ "A_TOKEN=made-up-value", "app|bWFkZS11cC12YWx1ZQ==|YTptYWRlLXVwLXZhbHVl",
		  "app|***Q==|YTp***" },
		{ "A=1", "env|A_TOKEN=made-up-value|app|made-up-value", "env|A_TOKEN=***|app|***" },
		{ "USE_TOKEN=true", "app|true", "app|true" },
		{ "SSH_KEY=/home/ann/key", "ssh|-i|/home/ann/key", "ssh|-i|/home/ann/key" },
		{ "CACHE_KEY=deps-v2-linux", "app|deps-v2-linux", "app|deps-v2-linux" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_masks_with(cases[i][0], TEXT_ARGV, cases[i][1], cases[i][2]);
}

static void each_kind_of_text_has_its_own_rules(void **state)
{
	static const char variable[] = "A_TOKEN=made-up-long-value";

	assert_masks_with(variable, TEXT_PROSE, "Generate key: deploy", "Generate key: deploy");
	assert_masks_with(variable, TEXT_PROSE, "Set password for 'ann'", "Set password for 'ann'");
	assert_masks_with(variable, TEXT_PROSE, "Use made-up-long-value", "Use ***");
	assert_masks_with(variable, TEXT_TEST_ID, "a.py::TestToken::test_new[]",
			  "a.py::TestToken::test_new[]");
	assert_masks_with(variable, TEXT_TEST_ID, "a.test_b[--token made-up]",
			  "a.test_b[--token ***]");
	assert_masks_with(variable, TEXT_TEST_ID, "a.py::b[password=made]up]",
			  "a.py::b[password=***]");
	assert_masks_with(variable, TEXT_TEST_ID, "A.b(mysql -pmade-up)", "A.b(mysql -p***)");
	assert_masks_with(variable, TEXT_TEST_ID, "sends X-Api-Key: made-up",
			  "sends X-Api-Key: ***");
	assert_masks_with(variable, TEXT_ARGUMENT, "header=Token: x", "header=Token: ***");
	assert_masks_with(variable, TEXT_THREAD_NAME, "io-made-up-long", "io-***");
	assert_masks_with(variable, TEXT_PROGRAM, "/made-up-long-value/token=x",
			  "/made-up-long-value/token=***");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(secrets_are_hidden),
		cmocka_unit_test(secrets_inside_scripts_are_hidden),
		cmocka_unit_test(a_long_value_is_hidden_however_it_is_encoded),
		cmocka_unit_test(values_are_hidden_without_being_spelt_out),
		cmocka_unit_test(each_kind_of_text_has_its_own_rules),
		cmocka_unit_test(ordinary_arguments_are_kept),
		cmocka_unit_test(an_argument_made_to_be_slow_is_hidden_instead),
		cmocka_unit_test(random_text_keeps_its_number_of_arguments),
	};

	clearenv(); /* whose secrets a masker would learn */
	return cmocka_run_group_tests(tests, NULL, NULL);
}
