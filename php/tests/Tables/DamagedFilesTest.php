<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

/** Files that claim far more than they hold, or that expand without end. */
final class DamagedFilesTest extends FileCase
{
    private const PAST = 'it expands past the limit of';

    /** Deflates this many MiB of spaces, as copies of one block. */
    private static function deflated(int $mebibytes, int $encoding = ZLIB_ENCODING_RAW): string
    {
        $context = deflate_init($encoding);
        $block = static fn() => deflate_add($context, str_repeat(' ', 1 << 20), ZLIB_FULL_FLUSH);
        return $block() . str_repeat($block(), $mebibytes - 1) . "\3\0";
    }

    /** Each file, and what its refusal says. */
    private static function bombs(): array
    {
        $sheet = ['A' => [1 => ['a'], 2 => [1]]];
        $long = str_repeat('x', 1 << 20);
        $styles =
            "<styleSheet><fonts><font><name val=\"{$long}\"/></font></fonts><cellXfs>"
            . str_repeat('<xf fontId="0"/>', 50_000);
        $shared = ['xl/sharedStrings.xml' => "<sst><si><t>{$long}</t></si></sst>"];
        $one = '<cell office:value="1"/>';
        $zstd = "\x28\xb5\x2f\xfd\0\x48" . str_repeat("\2\0\x10 ", 50_000);
        $deltas = static fn($count) => "\x80\1\4" . self::varint($count) . "\0";
        $dictionary = self::page(pack('V', 1 << 20) . $long, 1, isDictionary: true);
        return [
            'a long part' => [self::xlsx($sheet, ['xl/0.xml' => [self::deflated(200), 200 << 20]]), self::PAST],
            'a part that claims to be short' => [
                self::xlsx($sheet, ['xl/0.xml' => [self::deflated(200), 1000]]),
                'damaged',
            ],
            'styles with a long name' => [self::xlsx($sheet, ['xl/styles.xml' => $styles]), 'it expands past'],
            'a shared string' => [self::xlsx(['A' => array_fill(1, 5000, [' t="s"><v>0</v>'])], $shared), self::PAST],
            'repeated cells' => [
                self::ods('<row rows="1000000"><cell office:value="1" columns="90"/></row>'),
                self::PAST,
            ],
            'repeated spaces' => [
                self::ods('<row rows="90000"><cell office:value-type="string"><text:s text:c="32000"/></cell></row>'),
                self::PAST,
            ],
            'a far cell' => [
                self::ods("<row>{$one}</row><row rows=\"9000\"/><row><cell columns=\"9000\"/>{$one}</row>"),
                self::PAST,
            ],
            'rows that would be dropped' => [
                self::ods("<row rows=\"1048577\">{$one}</row>"),
                'past the limit of 1048576 rows',
            ],
            'many rows' => [self::parquet(self::page('', 1), 2_000_000_000), self::PAST],
            'gzip' => [self::parquet(self::page(self::deflated(300, ZLIB_ENCODING_GZIP), 1), 1, codec: 2), self::PAST],
            'snappy' => [self::parquet(self::page(self::varint(4_000_000_000), 1), 1, codec: 1), self::PAST],
            'zstd' => [self::parquet(self::page($zstd, 1), 1, codec: 6), self::PAST],
            'a dictionary' => [
                self::parquet(self::page('', 2_000_000_000, isDictionary: true), 1),
                'a dictionary claims more',
            ],
            'a repeated string' => [
                self::parquet($dictionary . self::page("\1" . self::varint(2_000_000) . "\0", 1_000_000, 8), 1_000_000),
                self::PAST,
            ],
            'lengths' => [self::parquet(self::page($deltas(1 << 40), 1, 6), 1), 'a page claims more strings'],
            'suffixes' => [
                self::parquet(self::page($deltas(1) . $deltas(1 << 40), 1, 7), 1),
                'a page claims more strings',
            ],
            'a deep schema' => [self::parquet('', 0, depth: 90_000), "column 'group' is a list"],
            'a long footer' => ["PAR1\x15\0\0\0\xff\xff\xff\x7fPAR1", 'its footer is longer'],
        ];
    }

    /** Loads each file in another process, which prints a line for each, and then by how many MiB it has grown. */
    private function load(array $files, string $limit): array
    {
        array_map($this->file(...), array_map(static fn($at) => sprintf('%05d', $at), array_keys($files)), $files);
        $code = '$start = peakKilobytes(); foreach (glob(getenv("DIR") . "/*") as $path) {
            try { echo count(Talario\Dataset::load($path)), "\n"; }
            catch (Talario\Exception\FileException|Talario\Exception\MemoryException $error) { echo json_encode($error->getMessage()), "\n"; }
        } echo (peakKilobytes() - $start) >> 10;';
        [$status, $output] = self::script($code, ['-d', "talario.memory_limit={$limit}"], ['DIR' => $this->dir]);
        $lines = explode("\n", $output);
        self::assertSame([0, count($files) + 1], [$status, count($lines)], substr($output, -3000));
        return [(int) array_pop($lines), $lines];
    }

    public function testABombIsRefusedWithLittleMemory(): void
    {
        $bombs = self::bombs();
        [$mebibytes, $lines] = $this->load(array_column($bombs, 0), '-1');
        foreach (array_keys($bombs) as $at => $name) {
            self::assertStringContainsString($bombs[$name][1], $lines[$at], $name);
        }
        self::assertLessThan(300, $mebibytes);

        [$mebibytes, $lines] = $this->load(array_column($bombs, 0), '24M');
        self::assertSame([], preg_grep('/^"cannot read/', $lines, PREG_GREP_INVERT));
        self::assertLessThan(48, $mebibytes);
    }

    public function testRandomDamageGivesATableOrAnError(): void
    {
        mt_srand(1);
        $damage = static function (string $bytes): string {
            for ($count = mt_rand(1, 3); $count > 0; $count--) {
                $bytes[mt_rand(4, strlen($bytes) - 1)] = chr([0, 1, 0x7f, 0xff, mt_rand(0, 255)][mt_rand(0, 4)]);
            }
            return $bytes;
        };
        $files = [];
        foreach (glob(self::TABLES . '/*.{parquet,xlsx,ods,json}', GLOB_BRACE) as $path) {
            array_push($files, ...array_map($damage, array_fill(0, 100, file_get_contents($path))));
        }
        [, $lines] = $this->load($files, '64M');
        self::assertGreaterThan(300, count(preg_grep('/damaged/', $lines)));
    }
}
