// Runs every PD_TEST. CK_RUN_SUITE=base/cursor picks one file; CK_FORK=no helps a debugger.
#include <stdlib.h>
#include <string.h>

#include "unit/unit.h"

enum {
	TIMEOUT_SECONDS = 60
};

static SRunner *runner;

static char *suite_name(const char *file)
{
	static const char folder[] = "tests/unit/";
	const char *found = strstr(file, folder);
	const char *name = found ? found + strlen(folder) : file;
	return strndup(name, strcspn(name, "."));
}

// The constructors of one file run together, so a new file name starts a new suite.
void pd_test_register(const char *file, const TTest *test)
{
	static const char *current_file;
	static TCase *current_case;

	if (!runner)
		runner = srunner_create(NULL);
	if (!current_file || strcmp(file, current_file) != 0) {
		const char *name = suite_name(file); // Check borrows it until exit.
		Suite *suite = suite_create(name);
		current_file = file;
		current_case = tcase_create(name);
		tcase_set_timeout(current_case, TIMEOUT_SECONDS);
		suite_add_tcase(suite, current_case);
		srunner_add_suite(runner, suite);
	}
	tcase_add_test(current_case, test);
}

int main(void)
{
	if (!runner)
		return EXIT_FAILURE;
	unsetenv("DEBUGINFOD_URLS"); /* no test may ask the user's servers */
	srunner_run_all(runner, CK_ENV);
	return srunner_ntests_run(runner) && !srunner_ntests_failed(runner) ? EXIT_SUCCESS
									    : EXIT_FAILURE;
}
