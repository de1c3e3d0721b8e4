<?php

declare(strict_types=1);

namespace Talario\Tests\Tables;

use Talario\Dataset;
use Talario\Exception\FileException;
use Talario\Tests\Console\ConsoleCase;

/**
 * Writes workbooks and Parquet files byte by byte, so that they can claim what no library would write.
 *
 * @mago-expect lint:kan-defect Each format has its own loops.
 */
abstract class FileCase extends ConsoleCase
{
    protected const TABLES = __DIR__ . '/../fixtures/tables';

    /** By column, its type and then its cells. */
    protected static function columns(Dataset $data): array
    {
        $columns = [];
        foreach ($data->schema() as $name => $type) {
            $columns[$name] = [$type, ...$data->column((string) $name)];
        }
        return $columns;
    }

    protected function write(string $name, string $bytes): string
    {
        return "{$this->dir}/" . $this->file($name, $bytes);
    }

    protected function read(string $bytes, mixed ...$options): array
    {
        return self::columns(Dataset::load($this->write('table', $bytes), ...$options));
    }

    protected function assertUnreadable(string $message, string $bytes, mixed ...$options): void
    {
        self::assertThrows(FileException::class, $message, fn() => $this->read($bytes, ...$options));
    }

    /** A part is its text, or its compressed bytes and the size that it claims. */
    protected static function zip(array $parts): string
    {
        [$file, $directory] = ['', ''];
        foreach ($parts as $name => $part) {
            [$packed, $size, $sum] = is_array($part) ? [...$part, 0] : [gzdeflate($part), strlen($part), crc32($part)];
            $fields = pack('v5V3v2', 20, 0, 8, 0, 33, $sum, strlen($packed), $size, strlen($name), 0);
            $directory .= "PK\1\2\x14\0{$fields}" . pack('v3V2', 0, 0, 0, 0, strlen($file)) . $name;
            $file .= "PK\3\4{$fields}{$name}{$packed}";
        }
        return (
            "{$file}{$directory}PK\5\6"
            . pack('v4V2v', 0, 0, count($parts), count($parts), strlen($directory), strlen($file), 0)
        );
    }

    /**
     * Each sheet has rows by number. A cell is a value, or the XML after `<c r="A1"`. The styles 1 to 3 are those of a
     * date, a time and a duration.
     */
    protected static function xlsx(array $sheets, array $parts = [], string $settings = ''): string
    {
        [$listed, $links] = ['', ''];
        foreach (array_keys($sheets) as $at => $name) {
            $state = $name === 'hidden' ? 'hidden' : 'visible';
            $listed .= "<sheet name=\"{$name}\" state=\"{$state}\" r:id=\"{$at}\"/>";
            $links .= "<Relationship Id=\"{$at}\" Type=\"/worksheet\" Target=\"{$at}.xml\"/>";
            $rows = array_map(self::row(...), array_keys($sheets[$name]), $sheets[$name]);
            $parts["xl/{$at}.xml"] ??= '<worksheet><sheetData>' . implode('', $rows) . '</sheetData></worksheet>';
        }
        $styles = implode('', array_map(static fn($format) => "<xf numFmtId=\"{$format}\"/>", [0, 22, 21, 46]));
        return self::zip(
            $parts
            + [
                '_rels/.rels' => '<Relationships><Relationship Type="/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>',
                'xl/workbook.xml' => "<workbook>{$settings}<sheets>{$listed}</sheets></workbook>",
                'xl/_rels/workbook.xml.rels' => "<Relationships>{$links}</Relationships>",
                'xl/styles.xml' => "<styleSheet><cellXfs>{$styles}</cellXfs></styleSheet>",
            ],
        );
    }

    private static function row(int $number, array $cells): string
    {
        $xml = '';
        foreach (array_filter($cells, static fn($cell) => $cell !== null) as $column => $cell) {
            $xml .=
                '<c r="' . (is_int($column) ? chr(65 + $column) : $column) . "{$number}\"" . match (true) {
                    !is_string($cell) => "><v>{$cell}</v>",
                    str_ends_with($cell, '>') => $cell,
                    default => " t=\"inlineStr\"><is><t>{$cell}</t></is>",
                }
                . '</c>';
        }
        return "<row r=\"{$number}\">{$xml}</row>";
    }

    /** In the XML of its sheet, `row` and `cell` are short for the tags, and `rows` and `columns` for their repeats. */
    protected static function ods(string $sheet): string
    {
        $sheet = preg_replace(
            ['/(<\/?)(row|cell)/', '/ (rows|columns)=/'],
            ['$1table:table-$2', ' table:number-$1-repeated='],
            $sheet,
        );
        return self::zip([
            'mimetype' => 'application/vnd.oasis.opendocument.spreadsheet',
            'META-INF/manifest.xml' => '<manifest:manifest/>',
            'content.xml' => "<office:body><table:table table:name=\"A\">{$sheet}</table:table></office:body>",
        ]);
    }

    protected static function varint(int $number): string
    {
        return $number < 0x80 ? chr($number) : chr(($number & 0x7f) | 0x80) . self::varint($number >> 7);
    }

    /** A Thrift struct. A field is an i32, a float for an i64, a string, a struct, or a list of those that are written. */
    protected static function thrift(array $fields): string
    {
        [$bytes, $before] = ['', 0];
        foreach ($fields as $number => $value) {
            [$type, $written] = match (true) {
                is_int($value), is_float($value) => [is_int($value) ? 5 : 6, self::varint(2 * (int) $value)],
                is_string($value) => [8, self::varint(strlen($value)) . $value],
                $value === [] => [9, "\x05"],
                array_is_list($value) => [9, "\xfc" . self::varint(count($value)) . implode('', $value)],
                default => [12, self::thrift($value)],
            };
            [$bytes, $before] = [$bytes . chr((($number - $before) << 4) | $type) . $written, $number];
        }
        return "{$bytes}\0";
    }

    /** A page of values, or of a dictionary, whose header says that it has 10 bytes once decompressed. */
    protected static function page(string $bytes, int $count, int $encoding = 0, bool $isDictionary = false): string
    {
        $own = $isDictionary ? [7 => [1 => $count, 2 => 0]] : [5 => [1 => $count, 2 => $encoding, 3 => 3, 4 => 3]];
        return self::thrift([1 => $isDictionary ? 2 : 0, 2 => 10, 3 => strlen($bytes)] + $own) . $bytes;
    }

    /** One required column of strings, within `$depth` structs. */
    protected static function parquet(string $pages, int $rows, int $codec = 0, int $depth = 0): string
    {
        $groups = array_fill(0, $depth + 1, self::thrift([3 => 0, 4 => 'group', 5 => 1]));
        $chunk = [1 => 6, 2 => [], 4 => $codec, 5 => (float) $rows, 6 => 10.0, 7 => (float) strlen($pages), 9 => 4.0];
        $footer = self::thrift([
            1 => 1,
            2 => [...$groups, self::thrift([1 => 6, 3 => 0, 4 => 'x'])],
            3 => (float) $rows,
            4 => [self::thrift([1 => [self::thrift([2 => 4.0, 3 => $chunk])], 2 => 10.0, 3 => (float) $rows])],
        ]);
        return "PAR1{$pages}{$footer}" . pack('V', strlen($footer)) . 'PAR1';
    }
}
