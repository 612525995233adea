#include "core/guard/secrets.h"
#include "core/review/flags.h"
#include "core/review/objects.h"
#include "tests/unit/unit.h"

/* In two parts, so that this file holds nothing that looks like a secret. */
static const char *find(const char *start, const char *rest)
{
	static char name[64];
	scoped_free char *text = xasprintf("x = \"%s%s\"\n", start, rest);
	struct secret_scanner *scanner;
	struct secret secret = { .name = "" };
	struct error err;

	assert_int_equal(secrets_load(&scanner, "profiles/" SECRET_RULES, &err), 0);
	snprintf(name, sizeof(name), "%s",
		 secrets_scan(scanner, text, strlen(text), &secret) ? secret.name : "");
	secrets_free(scanner);
	return name;
}

TEST(credentials_are_found)
{
	assert_string_equal(find("AKIA", "Q3EGRZ7TWLKB5XNP"), "AWS access key");
	assert_string_equal(find("ghp_", "a1B2c3D4e5f6G7h8i9J0k1L2m3N4o5P6q7R8"), "GitHub token");
	assert_string_equal(
		find("-----BEGIN OPENSSH PRIV",
		     "ATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAAB"),
		"private key");
}

TEST(ordinary_text_is_not)
{
	assert_string_equal(
		find("sha256:", "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"),
		"");
	assert_string_equal(find("password = os.environ['", "DB_PASSWORD']"), "");
	assert_string_equal(find("-----BEGIN ", "PUBLIC KEY-----"), "");
}

TEST(links_that_leave_or_reach_git_escape)
{
	assert_false(link_escapes("a/link", "../b"));
	assert_true(link_escapes("a/link", "../../b"));
	assert_true(link_escapes("link", "/etc"));
	assert_true(link_escapes("link", ".git/hooks"));
}

TEST(tree_entries_cannot_climb_or_pose_as_git)
{
	assert_true(objects_name_is_safe(".gitignore"));
	assert_false(objects_name_is_safe(".."));
	assert_false(objects_name_is_safe(".GiT"));
	assert_false(objects_name_is_safe("a/b"));
}

RUN(CASE(credentials_are_found), CASE(ordinary_text_is_not),
    CASE(links_that_leave_or_reach_git_escape), CASE(tree_entries_cannot_climb_or_pose_as_git))
