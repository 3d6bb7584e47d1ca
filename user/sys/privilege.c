/* Gives up root, for the processes that read bytes from a network. */
#include "sys/privilege.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#define WORKER_USER "cordon"
#define NOBODY 65534

static int user_leave(uid_t uid)
{
	const struct passwd *own = uid ? NULL : getpwnam(WORKER_USER);

	if (!uid)
		uid = own && own->pw_uid ? own->pw_uid : NOBODY;

	/* Never that user's group, whose members may use the daemon. */
	if (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 || setresuid(uid, uid, uid) < 0)
		return -errno;
	return setuid(0) == 0 ? -EPERM : 0;
}

int privileges_shed(struct error *err)
{
	return privileges_shed_to(0, err);
}

int privileges_shed_to(uid_t uid, struct error *err)
{
	pid_t parent = getppid();
	int r = geteuid() == 0 ? user_leave(uid) : 0;

	/* The last two come after the change of user, which resets them. */
	if (r == 0 && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
		       prctl(PR_SET_PDEATHSIG, SIGKILL) < 0))
		r = -errno;
	if (r == 0 && getppid() != parent)
		r = -ESRCH;
	return r < 0 ? error_set(err, r, "cannot give up privileges") : 0;
}
