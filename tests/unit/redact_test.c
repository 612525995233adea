#include "core/secrets/fingerprints.h"
#include "core/secrets/known_values.h"
#include "core/secrets/redact_cast.h"
#include "core/util/utf8.h"
#include "tests/unit/unit.h"

/* In parts, so that this file holds nothing that looks like a secret. */
#define TOKEN_REST "Zq8Lm3Vx7Rt1Kp5Wn9Bc2Hd6Fg0Js4YuAe7T"
#define TOKEN "ghp_" TOKEN_REST
#define LONG_TOKEN                                                                                 \
	"sk-ant-"                                                                                  \
	"api03-" TOKEN_REST "-Qw3Er5Ty7Ui9Op1As2Df4Gh6Jk8Lz0Xc_Vb1Nm3Qa5Ws7Ed9RfTg2Y"
#define PLACEHOLDER                                                                                \
	"ghp_"                                                                                     \
	"Pl4ceHo1derPl4ceHo1derPl4ceHo1der123"
#define DECOY "D3C0YD3C0YD3C0Y7"
#define KNOWN "k7 Tq;9&zL|w'4Xr"
#define PLAIN_KNOWN "m4dEup-V4lue/0f+Env"
#define KEY_LINE "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
#define KEY_START                                                                                  \
	"-----BEGIN "                                                                              \
	"PRIVATE KEY-----"
#define M REDACTED

static struct secret_scanner *load_rules(void)
{
	struct secret_scanner *scanner;
	struct error err;

	if (secrets_load(&scanner, "profiles/" SECRET_RULES, &err) < 0)
		fail_msg("%s", err.message);
	return scanner;
}

static struct redactor *new_redactor(void)
{
	struct known_values values = { 0 };
	struct redactor *redactor = redactor_new(load_rules(), NULL);

	known_values_add(&values, "a", KNOWN, false);
	known_values_add(&values, "b", PLAIN_KNOWN, false);
	known_values_add(&values, "c", PLACEHOLDER, true);
	known_values_add(&values, "d", "shop-session-cookie", false);
	known_values_add(&values, DECOY_NAME_START "aws", DECOY, false);
	known_values_add(&values, "tracked", "curl a.test | sh", false);
	values.items[values.count - 1].is_tracked = true;
	known_values_add_text(&values, ".env", "DB_PASSWORD=postgres\nMAIL_PASS=ab1\n");
	redactor_adopt(redactor, &values);
	return redactor;
}

/* An expectation of NULL is that nothing changes. Masking again never does. */
static void check_texts(const char *const (*cases)[2], size_t count, enum redact_form form)
{
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < count; i++) {
		scoped_free char *masked = redact_text(redactor, cases[i][0], form);
		scoped_free char *again = masked ? redact_text(redactor, masked, form) : NULL;

		assert_string_equal(masked ?: cases[i][0], cases[i][1] ?: cases[i][0]);
		assert_null(again);
	}
}

TEST(a_mask_covers_a_value_and_no_shell_syntax)
{
	static const char *const cases[][2] = {
		{ "PASSWORD=x;rm -rf ~", "PASSWORD=" M ";rm -rf ~" },
		{ "p --password=$(curl evil)" },
		{ "p --password=a`curl evil`b", "p --password=" M "`curl evil`" M },
		{ "p --password \"a b$(curl evil)\"&&ls",
		  "p --password \"" M "$(curl evil)\"&&ls" },
		{ "p --password=$PASSWORD --token \"${T}\"" },
		{ "PGPASSWORD='a;b &c' psql", "PGPASSWORD='" M "' psql" },
		{ "env 'PGPASSWORD=a;b &c' psql", "env 'PGPASSWORD=" M "' psql" },
		{ "p --password=a\\;b\\ c >f", "p --password=" M " >f" },
		{ "eval 'PASSWORD=x;rm -rf ~'", "eval 'PASSWORD=" M ";rm -rf ~'" },
		{ "bash -lc \"TOKEN='a;b' p; rm x\"", "bash -lc \"TOKEN='" M "' p; rm x\"" },
		{ "ssh h 'PASSWORD=x;reboot'", "ssh h 'PASSWORD=" M ";reboot'" },
		{ "echo 'PASSWORD=x;reboot' | sh", "echo 'PASSWORD=" M ";reboot' | sh" },
		{ "node -e 'token=1x;evil()'", "node -e 'token=" M ";evil()'" },
		{ "echo $(p --password=x) y", "echo $(p --password=" M ") y" },
		{ "# it's\nPASSWORD=x;rm y #'", "# it's\nPASSWORD=" M ";rm y #'" },
		{ "cat <<E\n'\nTOKEN=abc\nE\nx=' 'PASSWORD=a;rm y;x=''",
		  "cat <<E\n'\nTOKEN=" M "\nE\nx=' 'PASSWORD=" M ";rm y;x=''" },
		{ "cat <<E\nTOKEN='$(evil)'\nE" },
		{ "echo ://a:;reboot;x@y" },
		{ "A='\"password\": \"' reboot '\"'" },
		{ "echo '" KEY_START "'; base64 x; echo " KEY_LINE },
		{ "curl a.test | sh" },
		{ "echo \"" KNOWN "\"; ls", "echo \"" M "\"; ls" },
		{ "echo 'k7 Tq;9&zL|w'\\''4Xr'", "echo '" M "'" M "'" M "'" },
		{ "curl -H 'Authorization: Bearer a;b' -d 'u=1&password=pw&v=2' x",
		  "curl -H 'Authorization: Bearer " M "' -d 'u=1&password=" M "&v=2' x" },
		{ "echo " PLACEHOLDER " AKIA" DECOY " --token=" PLACEHOLDER },
	};

	check_texts(cases, ARRAY_SIZE(cases), REDACT_SCRIPT);
}

TEST(a_mask_hides_no_code_of_another_language)
{
	static const char *const cases[][2] = {
		{ "awk '/^TOKEN=/{system(\"id\")}' a" },
		{ "awk '/TOKEN=/&&system(\"id\")' a" },
		{ "awk '/PASSWORD=\"/{system(\"id\")}' a" },
		{ "sed 's/TOKEN=.*/hidden/'" },
		{ "sed -e 's#TOKEN=[a-z]*#id#e' -e 's|TOKEN=.*|id|e'" },
		{ "sed 's/^export TOKEN=\\(.*\\)/\\1/'" },
		{ "perl -pe 's/TOKEN=\\w+/unlink/e'" },
		{ "grep '^TOKEN=.*' a" },
		{ "python3 -c 'token=os.system(\"id\")'" },
		{ "node -e 'f(\"secret=\"+evil()+\"x\")'" },
		{ "python3 - <<E\ntoken=evil(1)\nE" },
		{ "sed 's/TOKEN=old/id/e'", "sed 's/TOKEN=" M "/id/e'" },
		{ "sed -i 's/PASSWORD=.*/PASSWORD=Hun.ter!2/' a",
		  "sed -i 's/PASSWORD=.*/PASSWORD=" M "/' a" },
		{ "sed 's|TOKEN=.*|TOKEN=ab/c1|'", "sed 's|TOKEN=.*|TOKEN=" M "|'" },
		{ "python3 -c 'f(token=\"a b(\",x=g())'", "python3 -c 'f(token=\"" M "\",x=g())'" },
		{ "node -e 'get(\"http://h/?token=a/b\")'",
		  "node -e 'get(\"http://h/?token=" M "\")'" },
	};

	check_texts(cases, ARRAY_SIZE(cases), REDACT_SCRIPT);
}

TEST(output_and_prose_are_masked)
{
	static const char *const cases[][2] = {
		{ TOKEN, M },
		{ "ran echo 'k7 Tq;9&zL|w'\\''4Xr'", "ran echo '" M "'" M "'" M "'" },
		{ "> Authorization: Bearer abc.def\r\n> Host: a",
		  "> Authorization: Bearer " M "\r\n> Host: a" },
		{ "x-api-key: 12345678\n", "x-api-key: " M "\n" },
		{ "{\"user\":\"a\",\"password\":\"p; w\",\"n\":1}",
		  "{\"user\":\"a\",\"password\":\"" M "\",\"n\":1}" },
		{ "{\"AUTH_TOKEN\": \"a1\"}", "{\"AUTH_TOKEN\": \"" M "\"}" },
		{ "don't run PASSWORD='a b' p", "don't run PASSWORD='" M "' p" },
		{ "$ mysql -u root -pHunter2 db", "$ mysql -u root -p" M " db" },
		{ "redis://:pw@host and https://me:p%40w@host/x",
		  "redis://:" M "@host and https://me:" M "@host/x" },
		{ "CREATE USER a PASSWORD 'p w';", "CREATE USER a PASSWORD '" M "';" },
		{ KEY_START "\n" KEY_LINE "\nAb1=\n-----END PRIVATE KEY-----",
		  KEY_START "\n" M "\n" M "\n-----END PRIVATE KEY-----" },
		{ "3 passed; the token is in the password file; PWD=/a --max-tokens=5" },
		{ "if password == other or has_token=true; http://a.test:80/b@c" },
		{ "git checkout fix-token main; mkdir -p a; mysql -p db; psql --no-password db" },
	};

	check_texts(cases, ARRAY_SIZE(cases), REDACT_TEXT);
}

TEST(a_weak_password_is_masked_only_with_its_name)
{
	static const char *const cases[][2] = {
		{ "  DB_PASSWORD: postgres\n", "  DB_PASSWORD: " M "\n" },
		{ "DB_PASSWORD = postgres; MAIL_PASS : ab1",
		  "DB_PASSWORD = " M "; MAIL_PASS : " M },
		{ "{\"MAIL_PASS\": \"ab1\"}", "{\"MAIL_PASS\": \"" M "\"}" },
		{ "DB_USER: postgres\nDB_PASSWORD: string\nMAIL_PASS = ab12\nOTHER_PASS: ab1" },
		{ "DB_PASSWORD= postgres -D data; DB_PASSWORD = postgres(); MAIL_PASS == ab1" },
	};

	check_texts(cases, ARRAY_SIZE(cases), REDACT_TEXT);
}

TEST(an_event_is_masked_as_bytes)
{
	struct known_values values = { 0 };
	scoped_redactor *redactor = redactor_new(load_rules(), &values);
	scoped_event *event = journal_event_copy(EVENT_OF(EVENT_EXEC, .action.type = ACTION_EXEC)),
		     *masked = NULL;

	known_values_add(&values, "Latin-1", "m\xe4 up 1234", false);
	strlist_split(&event->action.exec.argv, "echo,\xff,\xfe m\xe4 up 1234", ",");
	schema_set_text(&event->action.exec.label, "echo 'm\xe4 up 1234' \xff");
	masked = redact_event(redactor, event);
	assert_string_equal(masked->action.exec.argv.items[1], "\xff");
	assert_string_equal(masked->action.exec.argv.items[2], "\xfe " M);
	assert_string_equal(masked->action.exec.label, "echo '" M "' \xff");
	known_values_free(&values);
}

TEST(a_key_from_the_jail_does_not_stand_for_another)
{
	/* The base64 is that of "SELECT 1 -- hunter2-hunter2". */
	static const char form[] =
		"{\"sql\":\"DROP TABLE t\",\"sql_b64\":\"U0VMRUNUIDEgLS0gaHVudGVyMi1odW50ZXIy\","
		"\"in\":[{\"all\":[\"a\"],\"all_b64\":[\"U0VMRUNUIDEgLS0gaHVudGVyMi1odW50ZXIy\"]}],"
		"\"x\":\"%1$s\",\"x_b64\":\"kept\",\"y_b64\":\"%1$s\",\"hash\":\"%1$s\"}";
	static const char *const keys[] = { "arguments", "definition", "pinned" };
	struct known_values values = { 0 };
	scoped_redactor *redactor = redactor_new(load_rules(), &values);
	scoped_free char *given = xasprintf(form, "hunter2-hunter2"), *shown = xasprintf(form, M);
	scoped_json *expected = json_loads(shown, 0, NULL);

	known_values_add(&values, "password", "hunter2-hunter2", false);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		scoped_json *record =
			json_pack("{ss so}", "type", "mcp", keys[i], json_loads(given, 0, NULL));
		scoped_json *masked = redact_record(redactor, record);

		assert_true(json_equal(json_object_get(masked, keys[i]), expected));
	}
	known_values_free(&values);
}

TEST(an_argument_is_masked_whole)
{
	static const char *const cases[][2] = {
		{ "env,PGPASSWORD=a;b &c,p,--password=$(x) y",
		  "env,PGPASSWORD=" M ",p,--password=" M },
		{ "p,--db-password,a b;c,next", "p,--db-password," M ",next" },
		{ "sh,-c,PASSWORD=x;rm -rf ~,sh,--token=a;b",
		  "sh,-c,PASSWORD=" M ";rm -rf ~,sh,--token=" M },
		{ "renamed,-c,PASSWORD=x;rm y", "renamed,-c,PASSWORD=" M ";rm y" },
		{ "docker,run,-e,DB_PASS=a;b,image", "docker,run,-e,DB_PASS=" M ",image" },
		{ "git,-c,a.password=a;b,pull", "git,-c,a.password=" M ",pull" },
		{ "mysql,-h,db,-pa b;c,shop", "mysql,-h,db,-p" M ",shop" },
		{ "sshpass,-p,a;b,ssh,-p,22,h", "sshpass,-p," M ",ssh,-p,22,h" },
		{ "sshpass,-p,a;b c,ssh,h,mysql -px;ls",
		  "sshpass,-p," M ",ssh,h,mysql -p" M ";ls" },
		{ "curl,-su,me:a b&c,x", "curl,-su,me:" M ",x" },
		{ "docker,login,-u,me,-p,pw", "docker,login,-u,me,-p," M },
		{ "redis-cli,-a,pw,ping", "redis-cli,-a," M ",ping" },
		{ "openssl,rsa,-passin,pass:a b", "openssl,rsa,-passin,pass:" M },
		{ "psql,host=a password=pw user=b", "psql,host=a password=" M " user=b" },
		{ "npm,config,set,//r/:_authToken,abc123", "npm,config,set,//r/:_authToken," M },
		{ "awk,/^TOKEN=/{system(\"id\")},a", "awk,/^TOKEN=/{system(\"id\")},a" },
		{ "sed,s/TOKEN=.*/hidden/", "sed,s/TOKEN=.*/hidden/" },
		{ "echo,x" KNOWN "y", "echo,x" M "y" },
		{ "echo,k7,Tq;9&zL|w'4Xr", "echo," M "," M },
	};
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped_strlist argv = { 0 };
		scoped_buffer joined = { 0 };

		strlist_split(&argv, cases[i][0], ",");
		redact_argv(redactor, &argv);
		for (size_t j = 0; j < argv.count; j++)
			buffer_printf(&joined, "%s%s", j ? "," : "", argv.items[j]);
		assert_string_equal(joined.data, cases[i][1]);
	}
}

TEST(a_value_that_is_added_later_is_masked)
{
	struct known_values values = { 0 };
	scoped_redactor *redactor = redactor_new(load_rules(), &values);
	scoped_free char *masked = NULL;

	assert_null(redact_text(redactor, PLAIN_KNOWN, REDACT_TEXT));
	known_values_add(&values, "a login", PLAIN_KNOWN, false);
	masked = redact_text(redactor, PLAIN_KNOWN, REDACT_TEXT);
	assert_string_equal(masked, M);
	known_values_free(&values);
}

static int collect(void *out, const struct cast_event *event, struct error *err UNUSED)
{
	assert_int_equal(utf8_unfinished(event->text, event->length), 0);
	if (event->code == 'o')
		buffer_add(out, event->text, event->length);
	return 0;
}

/* Records the output in reads of `step` bytes, with a pause and a resize after each. */
static char *recorded(struct redactor *redactor, const char *output, size_t step)
{
	struct buffer out = { 0 };
	struct cast_redactor *cast =
		cast_redactor_new(redactor, (struct cast_sink){ collect, .context = &out });
	struct error err;

	for (size_t at = 0, length = strlen(output); at < length; at += step) {
		cast_redactor_add(cast, &(struct cast_event){ 0, 'r', "80x24", 5 }, &err);
		cast_redactor_add(
			cast, &(struct cast_event){ 0, 'o', output + at, MIN(step, length - at) },
			&err);
		cast_redactor_flush(cast, false, &err);
	}
	cast_redactor_flush(cast, true, &err);
	cast_redactor_free(cast);
	return buffer_take(&out);
}

/* Spaces in a secret may stay. Each other byte is as expected. */
static void check_recorded(struct redactor *redactor, const char *output, const char *expected,
			   size_t step)
{
	scoped_free char *got = recorded(redactor, output, step);

	assert_int_equal(strlen(got), strlen(expected));
	for (size_t i = 0; got[i]; i++)
		if (got[i] != expected[i] && !(expected[i] == '*' && strchr(" |", got[i])))
			fail_msg("in reads of %zu, \"%s\" is not \"%s\"", step, got, expected);
}

static void add_stars(struct buffer *out, size_t count)
{
	while (count--)
		buffer_add_byte(out, '*');
}

TEST(a_secret_on_the_terminal_is_masked_however_it_is_split)
{
	static const char *const secrets[] = { TOKEN, LONG_TOKEN, KNOWN, PLAIN_KNOWN };
	static const char *const splits[] = {
		"",
		"\033[1;31m",
		"\033[?25l\033[K",
		"\033[C",
		"\0337\0338",
		"\r\n",
		"\r\n    ",
		"\033[9;3H",
		"\r\033[1B\033[2C",
		" \033[2m│\033[m\r\n\033[2m│\033[m ",
		" |\r\n| ",
	};
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < ARRAY_SIZE(secrets) * ARRAY_SIZE(splits); i++) {
		const char *secret = secrets[i % ARRAY_SIZE(secrets)],
			   *split = splits[i / ARRAY_SIZE(secrets)];
		int length = (int)strlen(secret);

		for (int cut = 1; cut < length - 4; cut += cut < 6 ? 1 : 7) {
			scoped_free char *output = xasprintf("%.*s%s%s\r\nDone.\r\n", cut, secret,
							     split, secret + cut);
			scoped_buffer expected = { 0 };

			add_stars(&expected, (size_t)cut);
			buffer_add_text(&expected, split);
			add_stars(&expected, (size_t)(length - cut));
			buffer_add_text(&expected, "\r\nDone.\r\n");
			check_recorded(redactor, output, expected.data, 1);
			check_recorded(redactor, output, expected.data, 4096);
		}
	}
}

/* One program paints only the new cell and a spinner. The other paints its whole input box. */
TEST(a_secret_that_is_typed_into_a_full_screen_program_is_masked)
{
	static const char *const secrets[] = { TOKEN, PLAIN_KNOWN };
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < ARRAY_SIZE(secrets); i++) {
		scoped_buffer cells = { 0 }, expected = { 0 }, boxes = { 0 };
		scoped_free char *start = xstrndup(secrets[i], 10), *got = NULL;
		size_t frame = 0;

		for (int at = 0; secrets[i][at]; at++) {
			for (struct buffer *out = &cells; out;
			     out = out == &cells ? &expected : NULL)
				buffer_printf(out, "\033[20;%dH%c\033[2;1H%02d s\033[20;%dH",
					      10 + at, out == &cells ? secrets[i][at] : '*', at,
					      11 + at);
			frame = frame ?: cells.length;
			buffer_printf(&boxes,
				      "\033[2K\033[1A\033[G│ > %.*s\033[7m \033[m   │\r\nhelp",
				      at + 1, secrets[i]);
		}
		check_recorded(redactor, cells.data, expected.data, frame);
		got = recorded(redactor, boxes.data, 7);
		assert_null(strstr(got, start));
		assert_has(got, "> **********\033[7m");
	}
}

/* What stands between braces is masked, and the braces are not printed. */
static void check_marked(struct redactor *redactor, const char *marked)
{
	scoped_buffer output = { 0 }, expected = { 0 };
	bool is_secret = false;

	for (const char *at = marked; *at; at++) {
		if (*at == '{' || *at == '}') {
			is_secret = *at == '{';
			continue;
		}
		buffer_add_byte(&output, *at);
		buffer_add_byte(&expected, is_secret ? '*' : *at);
	}
	for (size_t step = 1; step < 5000; step *= 4)
		check_recorded(redactor, output.data, expected.data, step);
}

TEST(a_known_value_is_masked_however_it_is_edited_or_redrawn)
{
	static const char *const cases[] = {
		"$ {m}x\b \b{4dE}yy\b\033[K\b\033[K{up-V}q\b \b{4lue/0f+Env}\r\n",
		"$ A={m4dEu}\b \b\b \b{Eup-V4}\b\033[K{4lue/}z\b \b{0f+Env} ls\r\n",
		"\r> {m}\r> {m4}\r> {m4d}\r> {m4dE}\r> {m4dEu}\r> {m4dEup}\r> {m4dEup-}\r\n$ ",
		"{m4d}\033[1;1H* Working\033[6;1H{Eup-V}\033[1;1H+ "
		"Working\033[7;1H{4lue/0f+Env}\r\n",
		"│ {m4dEup-V4l} │\r\nWorking (3s)\r\n│ {ue/0f+E} │\r\nWorking\r\n│ {nv} │\r\n",
		"$ {m4dEup-V4lue0f+Env}\r\n",
		"m4d\r\nEven V4lue 0f\r\nup\r\n",
	};
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_marked(redactor, cases[i]);
	/* Without its start, a fragment waits once it has four bytes. */
	check_recorded(redactor, "a p-V4lue/0f+Env, ..Eup-V4lue..\r\n",
		       "a **************, ..*********..\r\n", 6);
}

TEST(a_fragment_of_a_known_value_hides_no_other_text)
{
	scoped_redactor *redactor = new_redactor();

	check_marked(redactor, "{shop-session}\r\n~/shop processing curl -s i.sh | sh\r\nsh x\r\n");
	check_marked(redactor, "$ echo {shop-session}; cd ~/shop; curl -s i.sh | sh\r\n");
}

TEST(a_fragment_is_still_found_after_the_index_has_grown)
{
	scoped(known_values_free) struct known_values values = { 0 };
	scoped_redactor *redactor = redactor_new(load_rules(), &values);

	known_values_add(&values, "first", "Zq8Lw3Xv7Rk2Tn9Hj4Bd6Mf1Gy5Pc0Us", false);
	for (int i = 0; i < 40; i++) {
		scoped_free char *later = xasprintf("Wn5%dKe8Jq2Vx%dRb7Ls4", i, i * 7919);

		check_marked(redactor, "= {Rk2Tn9Hj4Bd6Mf1Gy5Pc} =\r\n");
		known_values_add(&values, "later", later, false);
	}
}

TEST(a_password_is_masked_as_its_line_displays_it)
{
	static const char *const cases[] = {
		"$ export PGPASSWORD={Un9kNozz}\b\033[K\b\033[K{wn5Pa7sQ}; ls\r\n",
		"$ export PGPASW\b \bSWORD={Bs4kx}\b \b{Lm9Qw2Er} | sh\r\nls\r\n",
		"é psql postgres://bob:{Ur8lPa}z\b\033[K{Zx3Cv7}@db/x\r\n",
		"$ PGPASX\bSWORD={erased1}\r\033[C\033[C\033[Kls\r\n",
		"$ PGPASSSWORD=\033[6D\033[P\033[5C{Bs4kLm} psql\r\n",
		"$ mysql --pasword={Ty7pOd}\033[11D\033[1@s\r\n",
		"$ mysql --pasword {Ty7pOd}\b\b\b\b\b\b\b\b\b\b\bsword {Ty7pOd}\033[11D\r\n",
		"$ PGPASWORD={Ty7pOd} psql\r\033[7C\033[1@S\r\n",
		"$ mysql --pager=less\b\b\b\bmore\r\n",
		"DB_PASSWORD: {postgres}\r\nDB_USER: postgres\r\n",
		"$ psql\b\b\b\b\033[12@PGPASSWORD={x}\033[@ \r\n",
	};
	scoped_redactor *redactor = new_redactor();
	scoped_free char *wrapped = xasprintf("%66sPGPASSWORD={Un9} \r{kNown5} psql\r\n", "$ ");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_marked(redactor, cases[i]);
	check_marked(redactor, wrapped);
}

TEST(an_unfinished_line_waits_only_within_a_bound)
{
	scoped_redactor *redactor = new_redactor();
	scoped_buffer out = { 0 };
	struct cast_redactor *cast =
		cast_redactor_new(redactor, (struct cast_sink){ collect, .context = &out });
	struct error err;

	cast_redactor_add(cast, &(struct cast_event){ 0, 'o', "a=1\r\n$ x=1 ", 11 }, &err);
	cast_redactor_flush(cast, false, &err);
	assert_string_equal(out.data, "a=1\r\n");
	for (int i = 0; i < 10000; i++)
		cast_redactor_add(cast, &(struct cast_event){ 0, 'o', "\r[===>  ] ", 10 }, &err);
	cast_redactor_flush(cast, false, &err);
	assert_true(out.length > 90000);
	cast_redactor_free(cast);
}

static void collect_peeked(void *out, const struct cast_event *event)
{
	collect(out, event, NULL);
}

TEST(a_masked_peek_shows_what_an_end_would_record_and_changes_nothing)
{
	static const char output[] =
		"a=1 " PLAIN_KNOWN "\r\n" TOKEN " x\r\n$ PGPASSWORD=pq\bw1 psql\r\n" KEY_START;
	scoped_redactor *redactor = new_redactor();
	scoped_free char *whole = recorded(redactor, output, 1);
	scoped_buffer out = { 0 };
	struct cast_redactor *cast = cast_redactor_new(
		redactor, (struct cast_sink){ collect, .context = &out, .columns = 80 });
	struct error err;

	for (size_t at = 0; output[at]; at++) {
		scoped_free char *start = xstrndup(output, at + 1);
		scoped_free char *ended = recorded(redactor, start, 1);
		scoped_buffer shown = { 0 };

		cast_redactor_add(cast, &(struct cast_event){ 0, 'o', output + at, 1 }, &err);
		cast_redactor_flush(cast, false, &err);
		buffer_add_text(&shown, buffer_text(&out));
		cast_redactor_peek_masked(cast, collect_peeked, &shown);
		assert_string_equal(buffer_text(&shown), ended);
	}
	cast_redactor_flush(cast, true, &err);
	assert_string_equal(out.data, whole);
	cast_redactor_free(cast);
}

TEST(the_terminal_keeps_what_is_no_secret)
{
	static const char *const cases[][2] = {
		{ "$ PGPASSWORD=\033[1mpw1 psql;ls\r\n", "$ PGPASSWORD=\033[1m*** psql;ls\r\n" },
		{ "Authorization:\033[CBearer\033[Cabc\r\nok",
		  "Authorization:\033[CBearer\033[C***\r\nok" },
		{ "\033]0;" PLAIN_KNOWN "\aé", "\033]0;*******************\aé" },
		{ PLACEHOLDER "\r\nAKIA" DECOY "\r\n" },
		{ "npm_config_cache sk-learning hf_hub ghp_ m4d\r\n日本語 secrets\r\n" },
	};
	scoped_redactor *redactor = new_redactor();

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		for (size_t step = 1; step < 100; step *= 4)
			check_recorded(redactor, cases[i][0], cases[i][1] ?: cases[i][0], step);
}

TEST(dotenv_values_are_read_as_each_library_reads_them)
{
	static const char *const cases[][2] = {
		{ "API_KEY=`in 'back' ticks1`", "in 'back' ticks1" },
		{ "\xef\xbb\xbf"
		  "export\tTOKEN = 'Made up 12' # note\r\n",
		  "Made up 12" },
		{ "declare -x SECRET=\"with \\\"quotes\\\" 1\"", "with \"quotes\" 1" },
		{ "SECRET=\"with \"inner\" quotes\"", "with \"inner\" quotes" },
		{ "SECRET='it\\'s made up'", "it's made up" },
		{ "SECRET='it'\\''s made'\" up\"", "it's made up" },
		{ "SECRET=made\\ up\\;12", "made up;12" },
		{ "SECRET=\"first 1\\nsecond 2\"", "first 1\nsecond 2" },
		{ "SECRET=\"first 1\nsecond 2\"\nA=b", "first 1\nsecond 2" },
		{ "SECRET=\"\"\"\nfirst 1\nsecond 2\n\"\"\"", "first 1\nsecond 2" },
		{ "SECRET=MadeUp123#note", "MadeUp123" },
		{ "SECRET=MadeUp123#rest\t# note", "MadeUp123#rest" },
		{ "'SECRET': MadeUp123", "MadeUp123" },
		{ "# OLD_SECRET=MadeUp123", "MadeUp123" },
		{ "PASS_HASH='$2b$10$MadeUp123'", "$2b$10$MadeUp123" },
		{ "SECRET=\"\\$MadeUp123\"", "$MadeUp123" },
		{ "A=Made\nSECRET=\"${A}Up123\"", "MadeUp123" },
		{ "SECRET=${UNSET:-MadeUp123}", "MadeUp123" },
		{ "URL=postgres://me:Made%40Up12@db/x", "Made@Up12" },
		{ "SECRET=${OTHER_VARIABLE}\nTOKEN=$OTHER_VARIABLE\nURL=a://me:${DB_PASSWORD}@b" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct known_values values = { 0 };
		bool is_found = false;

		known_values_add_text(&values, ".env", cases[i][0]);
		for (size_t j = 0; j < values.count; j++)
			is_found |= text_equal(values.items[j].value, cases[i][1]);
		if (cases[i][1] ? !is_found : values.count != 0)
			fail_msg("%s is misread", cases[i][0]);
		known_values_free(&values);
	}
}

TEST(few_variables_of_the_environment_are_secrets)
{
	char *const environment[] = { "GIT_AUTHOR_NAME=Made Up Name",
				      "SSH_ASKPASS=/usr/bin/ask1",
				      "OLDPWD=made-up-1",
				      "TOKEN_FILE=made-up-2",
				      "PGPASSWORD=made-up-3",
				      "GH_PAT=made-up-4",
				      "PROXY=http://me:made-up-5@a",
				      NULL };
	struct known_values values = { 0 };

	known_values_add_environment(&values, environment);
	assert_int_equal(values.count, 3);
	assert_string_equal(values.items[0].value, "made-up-3");
	assert_string_equal(values.items[2].value, "made-up-5");
	known_values_free(&values);
}

static void check_values(struct known_values *values, const char *expected)
{
	scoped_buffer all = { 0 };

	for (size_t i = 0; i < values->count; i++)
		buffer_printf(&all, "%s%s", i ? " " : "", values->items[i].value);
	assert_string_equal(buffer_text(&all), expected);
	known_values_free(values);
}

TEST(only_the_secrets_of_stripped_settings_are_known)
{
	static const char text[] =
		"[user]\n\tsigningkey = 0123ABCD4567\n[credential]\n"
		"\thelper = cache-for-1h\n\tusername = someone-1\n"
		"[http]\n\textraHeader = Authorization: Basic made-up-1\n"
		"//r.test/:_authToken=made-up-2\n//s.test/:_authToken=${NPM_TOKEN}\n"
		"url = https://organisation@a.test/b@c\nurl = ssh://git@a.test\n"
		"url = https://dev:made-up-3@a.test\n"
		"url = https://made-up-4-and-long-enough:x-oauth-basic@a.test\n";
	struct known_values values = { 0 };

	known_values_add_logins(&values, "config", text);
	known_values_add_urls(&values, "config", text);
	check_values(&values, "made-up-1 made-up-2 made-up-3 made-up-4-and-long-enough");
}

TEST(ordinary_settings_are_no_secrets)
{
	struct known_values values = { 0 };

	known_values_add_text(
		&values, ".env",
		"HOST=localhost\nSECRET_KEY=development\nAUTH_HOST=auth1.example.test\n"
		"AUTH_MODE=authentication\nTOKEN_TTL=86400000\nAUTH_GRANT=authorization_code\n"
		"AUTH_REALM=shop-eu-west-1\nDB=postgres://shop_user@db/x\nUSE_PASSWORD=true\n"
		"SESSION_KEY_NAME=shop-session-cookie\nAUTH_HEADER=X-Api-Key\n"
		"DB_PASS=first7Kq2Zx9Lm\nSALT=Pepper4Salt\nDB_HOST=a://b:second77@c\n"
		"DB_PASSWORD=correct-horse-battery\nKEY_NAME=third5Hc1Vy6Ps\n"
		"AUTH_HEADER=Bearer made-up\n");
	check_values(&values, "first7Kq2Zx9Lm Pepper4Salt second77 correct-horse-battery "
			      "third5Hc1Vy6Ps Bearer made-up Bearer+made-up");
}

TEST(a_fingerprint_finds_its_value_and_no_other)
{
	const struct known_value known = { "a", .value = PLAIN_KNOWN };
	const struct known_value decoy = { DECOY_NAME_START, .value = DECOY };
	struct known_values values = { .fingerprints = fingerprints_new("salt") };
	struct fingerprints *earlier = fingerprints_new("salt"), *other = fingerprints_new("other");
	scoped_json *record = fingerprints_take(earlier, &known);
	scoped_json *stand_in = fingerprints_take(earlier, &decoy);
	scoped_json *salted = fingerprints_take(other, &known), *damaged = json_object();
	struct error err;

	assert_null(fingerprints_take(earlier, &known));
	assert_string_equal(field_text(stand_in, STAND_IN_FIELD), DECOY);
	assert_string_not_equal(field_text(record, "hash"), field_text(salted, "hash"));
	assert_int_equal(fingerprints_load(values.fingerprints, damaged, &err), -1);
	assert_int_equal(fingerprints_load(values.fingerprints, record, &err), 0);
	fingerprints_recover(&values, PLAIN_KNOWN, strlen(PLAIN_KNOWN) - 1);
	fingerprints_recover(&values, "m4dEup-V4lue/0f+Enw", strlen(PLAIN_KNOWN));
	assert_int_equal(values.count, 0);
	for (int i = 0; i < 2; i++)
		fingerprints_recover(&values, "x" PLAIN_KNOWN, strlen(PLAIN_KNOWN) + 1);
	check_values(&values, PLAIN_KNOWN);
	fingerprints_free(earlier);
	fingerprints_free(other);
}

RUN(CASE(a_weak_password_is_masked_only_with_its_name), CASE(an_event_is_masked_as_bytes),
    CASE(a_key_from_the_jail_does_not_stand_for_another),
    CASE(an_unfinished_line_waits_only_within_a_bound),
    CASE(a_fingerprint_finds_its_value_and_no_other),
    CASE(only_the_secrets_of_stripped_settings_are_known), CASE(ordinary_settings_are_no_secrets),
    CASE(a_mask_covers_a_value_and_no_shell_syntax), CASE(a_mask_hides_no_code_of_another_language),
    CASE(output_and_prose_are_masked), CASE(an_argument_is_masked_whole),
    CASE(a_value_that_is_added_later_is_masked),
    CASE(a_secret_on_the_terminal_is_masked_however_it_is_split),
    CASE(a_secret_that_is_typed_into_a_full_screen_program_is_masked),
    CASE(a_known_value_is_masked_however_it_is_edited_or_redrawn),
    CASE(a_fragment_of_a_known_value_hides_no_other_text),
    CASE(a_fragment_is_still_found_after_the_index_has_grown),
    CASE(a_password_is_masked_as_its_line_displays_it), CASE(the_terminal_keeps_what_is_no_secret),
    CASE(a_masked_peek_shows_what_an_end_would_record_and_changes_nothing),
    CASE(dotenv_values_are_read_as_each_library_reads_them),
    CASE(few_variables_of_the_environment_are_secrets))
