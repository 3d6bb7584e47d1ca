/* Where cordon keeps things on a host. */
#pragma once

#define CONFIG_DIR "/etc/cordon"
#define CONFIG_FILE CONFIG_DIR "/daemon.json"

#define STATE_DIR "/var/lib/cordon"
#define AUDIT_DIR STATE_DIR "/audit"
#define KEYS_DIR STATE_DIR "/keys"

#define RUN_DIR "/run/cordon"
#define CONTROL_SOCKET RUN_DIR "/control"
#define DAEMON_LOCK RUN_DIR "/daemon.lock"
#define DAEMON_LOG RUN_DIR "/daemon.log"
#define SANDBOXES_DIR RUN_DIR "/sandboxes"
#define ANSWERS_DIR RUN_DIR "/answers"
/* Each sandbox that `run` starts sees a tmpfs of its own here and at /dev/shm. */
#define PRIVATE_TMP RUN_DIR "/tmp"

#define PIN_DIR "/sys/fs/bpf/cordon"

/* Members of this group may run sandboxes. */
#define USERS_GROUP "cordon"
