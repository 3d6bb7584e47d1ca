/* TLS to an upstream. OpenSSL is loaded on first use: linked in, it would slow every start of `cordon run`.
 */
#include "gateway/tls.h"

#include <dlfcn.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <stdbool.h>

/* clang-format off */
#define FUNCTIONS(each) \
	each(bufferevent_openssl_socket_new) each(bufferevent_openssl_get_ssl) each(bufferevent_get_openssl_error) \
	each(TLS_client_method) each(SSL_CTX_new) each(SSL_CTX_free) each(SSL_CTX_ctrl) each(SSL_CTX_set_options) \
	each(SSL_CTX_set_verify) each(SSL_CTX_set_default_verify_paths) each(SSL_new) each(SSL_free) each(SSL_ctrl) \
	each(SSL_get0_param) each(SSL_get_verify_result) each(X509_VERIFY_PARAM_set1_host) \
	each(X509_VERIFY_PARAM_set1_ip_asc) each(X509_VERIFY_PARAM_set_hostflags) \
	each(X509_verify_cert_error_string) each(ERR_reason_error_string) each(ERR_clear_error)
/* clang-format on */

#define FUNCTION_DECLARE(name) __typeof__(name) *name;
#define FUNCTION_FIND(name) whole = whole && (openssl.name = dlsym(library, #name));

static struct {
	FUNCTIONS(FUNCTION_DECLARE)
} openssl;

static SSL_CTX *context;

/* libevent's library brings in the OpenSSL that it was built for. */
static int library_load(struct error *err)
{
	void *library = dlopen(EVENT_OPENSSL_SONAME, RTLD_LAZY);
	bool whole = library != NULL;

	FUNCTIONS(FUNCTION_FIND)
	return whole ? 0 : error_say(err, -ELIBACC, "cannot load OpenSSL: %s", dlerror());
}

static int context_make(struct error *err)
{
	int r = library_load(err);
	if (r < 0)
		return r;

	SSL_CTX *made = openssl.SSL_CTX_new(openssl.TLS_client_method());
	if (!made || !openssl.SSL_CTX_ctrl(made, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL) ||
	    !openssl.SSL_CTX_set_default_verify_paths(made)) {
		openssl.SSL_CTX_free(made);
		return error_say(err, -ENOMEM, "cannot set up OpenSSL");
	}
	openssl.SSL_CTX_set_verify(made, SSL_VERIFY_PEER, NULL);
	/* Many servers just close. A reply that has a length or chunks still shows if it was cut. */
	openssl.SSL_CTX_set_options(made, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
	context = made;
	return 0;
}

static bool host_expect(SSL *session, const char *host)
{
	X509_VERIFY_PARAM *expected = openssl.SSL_get0_param(session);

	if (openssl.X509_VERIFY_PARAM_set1_ip_asc(expected, host))
		return true;
	openssl.ERR_clear_error();
	openssl.X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return openssl.X509_VERIFY_PARAM_set1_host(expected, host, 0) &&
	       openssl.SSL_ctrl(session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
				(void *)host);
}

int tls_open(struct event_base *base, int fd, const char *host, struct error *err,
	     struct bufferevent **ret_stream)
{
	int r = context ? 0 : context_make(err);
	if (r < 0)
		return r;

	SSL *session = openssl.SSL_new(context);
	if (!session || !host_expect(session, host)) {
		openssl.SSL_free(session);
		return error_say(err, -ENOMEM, "cannot start TLS");
	}

	/* This frees the session if it fails. */
	struct bufferevent *stream =
		openssl.bufferevent_openssl_socket_new(base, fd, session, BUFFEREVENT_SSL_CONNECTING,
						       BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
	if (!stream)
		return error_say(err, -ENOMEM, "cannot start TLS");
	*ret_stream = stream;
	return 0;
}

void tls_describe_failure(struct bufferevent *stream, struct error *err)
{
	long verdict = openssl.SSL_get_verify_result(openssl.bufferevent_openssl_get_ssl(stream));
	const char *reason = NULL;

	/* libevent mixes SSL_get_error's small numbers in with the library's codes. */
	for (unsigned long code; (code = openssl.bufferevent_get_openssl_error(stream));)
		if (ERR_GET_LIB(code) == ERR_LIB_SSL)
			reason = openssl.ERR_reason_error_string(code);
	if (verdict != X509_V_OK)
		error_say(err, -EPROTO, "its certificate is not trusted: %s",
			  openssl.X509_verify_cert_error_string(verdict));
	else
		error_say(err, -EPROTO, "the TLS handshake failed: %s",
			  reason ? reason : "it closed the connection");
}
