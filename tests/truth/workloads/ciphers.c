/* Encrypts and decrypts with OpenSSL's ciphers, whose assembly moves its frames about. */
#include <openssl/evp.h>

static const char *const names[] = {
	"aes-128-gcm", "chacha20-poly1305", "aes-256-cbc", "aes-128-ctr",
	"aes-256-xts", "aes-128-ocb",	    "aes-256-gcm", "chacha20",
};
#define CIPHERS (sizeof(names) / sizeof(names[0]))

static EVP_CIPHER *ciphers[CIPHERS];
static unsigned char key[EVP_MAX_KEY_LENGTH] = { 1 }, text[16384], result[sizeof(text) + 32];

static void run_ciphers(int size)
{
	for (size_t i = 0; i < 2 * CIPHERS; i++) {
		EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
		int length;

		if (!EVP_CipherInit_ex2(context, ciphers[i % CIPHERS], key, key, i < CIPHERS,
					NULL) ||
		    !EVP_CipherUpdate(context, result, &length, text, size))
			abort();
		EVP_CIPHER_CTX_free(context);
	}
}

__attribute__((noinline)) void work(void)
{
	for (int round = 0; round < 100; round++)
		run_ciphers(1024 << round % 5);
}

int main(void)
{
	for (size_t i = 0; i < CIPHERS; i++)
		ciphers[i] = EVP_CIPHER_fetch(NULL, names[i], NULL);
	/* The first use of each sets it up, at great length. */
	run_ciphers(64);
	work();
}
