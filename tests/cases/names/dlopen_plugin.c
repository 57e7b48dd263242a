/* True path: entry > HOT. Build twice: -shared -fPIC -DHOT=hot_a (liba.so), -DHOT=hot_b (libb.so). */
#include "../case.h"

KEEP void HOT(double s)
{
	BURN(s);
}
void entry(double s)
{
	HOT(s);
}
