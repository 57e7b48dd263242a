/* Multiplies, divides and prints with GMP, whose assembly has no unwind tables. */
#include <gmp.h>
#include <stdlib.h>

__attribute__((noinline)) void work(unsigned long digits)
{
	mpz_t a, b, c;

	mpz_inits(a, b, c, NULL);
	mpz_ui_pow_ui(a, 7, digits);
	mpz_fac_ui(b, digits / 4);
	mpz_mul(c, a, b);
	mpz_add_ui(c, c, 12345);
	mpz_tdiv_qr(c, b, c, a);
	mpz_gcd(b, a, c);
	mpz_sqrt(c, a);
	free(mpz_get_str(NULL, 10, c));
	mpz_set_ui(b, 17);
	mpz_powm(c, c, b, a);
	mpz_clears(a, b, c, NULL);
}

int main(void)
{
	for (unsigned long digits = 100; digits < 100000; digits += digits / 2)
		work(digits);
}
