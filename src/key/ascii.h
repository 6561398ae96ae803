/*
 * ascii.h
 *	  Putting an ASCII string in lower case, eight bytes at a time.
 */
#ifndef BLOOM_ASCII_H
#define BLOOM_ASCII_H

/* Eight bytes with this value each. */
#define BLOOM_EACH_BYTE(value) (UINT64CONST(0x0101010101010101) * (value))

/* The first sum sets a byte's top bit from A upwards, and the second sets it past Z. */
static inline uint64
bloom_lower_word(uint64 word)
{
	uint64 is_upper =
		(word + BLOOM_EACH_BYTE(0x80 - 'A')) & ~(word + BLOOM_EACH_BYTE(0x7f - 'Z'));

	return word | (is_upper & BLOOM_EACH_BYTE(0x80)) >> 2;
}

/* Returns false if the string is not ASCII.  The copy is then of no use. */
static inline bool
bloom_lower_ascii(char *lower, const char *bytes, size_t length)
{
	uint64 all_bits = 0;

	for (size_t i = 0; length < sizeof(uint64) && i < length; i++)
	{
		all_bits |= (unsigned char) bytes[i];
		lower[i] = (char) bloom_lower_word((unsigned char) bytes[i]);
	}
	for (size_t i = 0; length >= sizeof(uint64) && i < length; i += sizeof(uint64))
	{
		/* The last word may overlap the one before it. */
		size_t at = Min(i, length - sizeof(uint64));
		uint64 word;

		memcpy(&word, bytes + at, sizeof(word));
		all_bits |= word;
		word = bloom_lower_word(word);
		memcpy(lower + at, &word, sizeof(word));
	}
	return (all_bits & BLOOM_EACH_BYTE(0x80)) == 0;
}

#endif
