/* A TrueType rasterizer (Debian's libstb-dev and fonts-dejavu-core). Usage: font ROUNDS SEED */
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>
#include <stdio.h>

static unsigned char file[1 << 21];

int main(int argc, char **argv)
{
	FILE *input = fopen("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf", "rb");
	stbtt_fontinfo font;
	long sum = 0;

	if (!input || !fread(file, 1, sizeof file, input) || !stbtt_InitFont(&font, file, 0))
		return 1;
	srand((int)strtol(argv[2], NULL, 10));
	for (int glyphs = (int)strtol(argv[1], NULL, 10) * 700, previous = ' '; glyphs--;) {
		const int letter = 33 + rand() % (rand() % 4 ? 94 : 1000);
		const float scale = stbtt_ScaleForPixelHeight(&font, 10 + rand() % 30);
		int width, height;
		unsigned char *bitmap =
			stbtt_GetCodepointBitmap(&font, 0, scale, letter, &width, &height, 0, 0);

		sum += stbtt_GetCodepointKernAdvance(&font, previous, letter);
		sum += bitmap ? bitmap[width * height / 2] : 0;
		stbtt_FreeBitmap(bitmap, 0);
		previous = letter;
	}
	printf("%ld\n", sum);
}
