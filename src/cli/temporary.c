#include "cli/temporary.h"

#include <assert.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* A copy of the name, because the handler may run while the original is being freed. */
static char temporary_path[PATH_MAX];
static struct sigaction earlier_actions[NSIG];

static void remove_and_pass_on(int number)
{
	unlink(temporary_path);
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

static void install_handlers(const char *temporary)
{
	snprintf(temporary_path, sizeof(temporary_path), "%s", temporary);
	for (int number = 1; number < NSIG; number++) {
		if (!is_guarded(number) || sigaction(number, NULL, &earlier_actions[number]))
			continue;
		struct sigaction action = { .sa_handler = remove_and_pass_on };
		/* When these two are ignored, write() fails with an error that can be reported. */
		if (number == SIGXFSZ || number == SIGPIPE ||
		    earlier_actions[number].sa_handler == SIG_IGN)
			action.sa_handler = SIG_IGN;
		sigaction(number, &action, NULL);
	}
}

void cli_temporary_forget(void)
{
	for (int number = 1; *temporary_path && number < NSIG; number++) {
		if (is_guarded(number))
			sigaction(number, &earlier_actions[number], NULL);
	}
	*temporary_path = '\0';
}

void cli_temporary_remove(void)
{
	if (*temporary_path)
		unlink(temporary_path);
}

struct pd_error *cli_temporary_open(const char *path, struct pd_atomic_options options,
				    struct pd_atomic_file *ret)
{
	assert(!*temporary_path);
	if (pd_atomic_file_is_direct(path))
		return pd_atomic_file_open(path, options, ret);

	/* No signal may come between the file's creation and the handlers' installation. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	struct pd_error *error = pd_atomic_file_open(path, options, ret);
	if (ret->temporary)
		install_handlers(ret->temporary);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return error;
}
