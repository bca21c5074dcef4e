#include "cli/temporary.h"

#include <signal.h>
#include <unistd.h>

#include "base/vec.h"

/*
 * Copies of the names, because the handler may run while an original is being freed. No name is
 * used twice, so those of files that are gone can stay. It changes only while signals are blocked.
 */
static PD_VEC(char *) names;
static struct sigaction earlier_actions[NSIG];

void cli_temporary_remove(void)
{
	pd_vec_each(name, &names)
		unlink(*name);
}

static void remove_and_pass_on(int number)
{
	cli_temporary_remove();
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

static void install_handlers(void)
{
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
	for (int number = 1; names.count && number < NSIG; number++) {
		if (is_guarded(number))
			sigaction(number, &earlier_actions[number], NULL);
	}
	pd_vec_each(name, &names)
		free(*name);
	pd_vec_free(&names);
}

static struct pd_error *remember(const char *temporary)
{
	char *name = strdup(temporary);
	if (!name || !pd_vec_push(&names, name)) {
		free(name);
		return pd_no_memory();
	}
	if (names.count == 1)
		install_handlers();
	return NULL;
}

struct pd_error *cli_temporary_open(const char *path, struct pd_atomic_options options,
				    struct pd_atomic_file *ret)
{
	if (pd_atomic_file_is_direct(path))
		return pd_atomic_file_open(path, options, ret);

	/* No signal may come between the file's creation and the handlers' installation. */
	sigset_t all, earlier;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &earlier);
	struct pd_error *error = pd_atomic_file_open(path, options, ret);
	if (!error && ret->temporary)
		error = remember(ret->temporary);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return error;
}
