#include "cli/output.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mapping.h"
#include "elf/identify.h"

/* A copy of the name, because the handler may run while the file's own is being freed. */
static char doomed_path[PATH_MAX];
static struct sigaction earlier_actions[NSIG];

static void remove_and_pass_on(int number)
{
	unlink(doomed_path);
	sigaction(number, &earlier_actions[number], NULL);
	raise(number);
}

/* Every signal that ends the process and can be caught. */
static bool is_guarded(int number)
{
	static const int others[] = { SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
				      SIGCONT, SIGCHLD, SIGURG,	 SIGWINCH };
	for (size_t i = 0; i < PD_COUNT(others); i++) {
		if (others[i] == number)
			return false;
	}
	return true;
}

static void guard(const char *temporary)
{
	snprintf(doomed_path, sizeof(doomed_path), "%s", temporary);
	for (int number = 1; number < NSIG; number++) {
		if (!is_guarded(number) || sigaction(number, NULL, &earlier_actions[number]))
			continue;
		struct sigaction action = { .sa_handler = remove_and_pass_on };
		/* With SIGXFSZ ignored, a size limit is an error that can be explained. */
		if (number == SIGXFSZ || earlier_actions[number].sa_handler == SIG_IGN)
			action.sa_handler = SIG_IGN;
		sigaction(number, &action, NULL);
	}
}

static void end_guard(void)
{
	for (int number = 1; *doomed_path && number < NSIG; number++) {
		if (is_guarded(number))
			sigaction(number, &earlier_actions[number], NULL);
	}
	*doomed_path = '\0';
}

struct pd_error *cli_output_open_file(const char *path, struct pd_atomic_options options,
				      struct cli_output *ret)
{
	path = strcmp(path, "-") ? path : "/dev/stdout";
	ret->sink = &ret->file.sink;
	if (pd_atomic_file_is_direct(path))
		return pd_atomic_file_open(path, options, &ret->file);

	/* No signal may come between the file's creation and its guard. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	struct pd_error *error = pd_atomic_file_open(path, options, &ret->file);
	if (ret->file.temporary)
		guard(ret->file.temporary);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return error;
}

static bool is_elf_file(const char *path)
{
	if (pd_atomic_file_is_direct(path))
		return false;
	PD_SCOPED(pd_mapping) file = { 0 };
	PD_AUTO(pd_error) *error = pd_mapping_open(path, &file);
	return !error && !pd_identify_non_elf(file.bytes);
}

struct pd_error *cli_output_open(struct cli *cli, struct cli_output *ret)
{
	*ret = (struct cli_output){ .sink = cli->out.sink };
	if (!cli->output || !strcmp(cli->output, "-"))
		return NULL;
	if (is_elf_file(cli->output))
		return pd_error_create(
			PD_ERROR_REFUSED,
			"%s: this is a binary, and %s writes text; give -o another name",
			cli->output, cli->output_user);
	const struct pd_atomic_options options = { .mode = 0666, .reporter = &cli->reporter };
	return cli_output_open_file(cli->output, options, ret);
}

bool cli_is_standard_output(const char *path)
{
	struct stat named, held;
	return !strcmp(path, "-") || (!stat(path, &named) && !fstat(STDOUT_FILENO, &held) &&
				      named.st_dev == held.st_dev && named.st_ino == held.st_ino);
}

struct pd_error *cli_output_commit(struct cli_output *output)
{
	return output->sink == &output->file.sink ? pd_atomic_file_commit(&output->file) : NULL;
}

void cli_output_deinit(struct cli_output *output)
{
	pd_atomic_file_deinit(&output->file);
	if (output->sink == &output->file.sink)
		end_guard();
}
