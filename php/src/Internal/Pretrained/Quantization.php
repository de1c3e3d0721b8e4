<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Show;

/**
 * The values of `quantize:`, and the format that each gives to the parts of a model.
 *
 * @internal
 */
enum Quantization: string
{
    case Q8 = 'q8';
    case Q4 = 'q4';

    /** These have a row for each token. They lose most by rounding, so they always get 8 bits. */
    private const TABLES = ['words', 'output'];

    // @mago-format-ignore-next
    /** The matrices of a transformer's blocks. Heads, norms and learned positions are small, and stay floats. */
    private const MATRICES = [
        'query', 'key', 'value', 'queryKeyValue', 'attentionOutput', 'gate', 'up', 'gateUp', 'down',
        'crossQuery', 'crossKey', 'crossValue', 'crossOutput',
    ];

    /** @param list<self> $supported */
    public static function of(?string $quantize, array $supported = [self::Q8]): ?self
    {
        $names = array_column($supported, 'value');
        if ($quantize !== null && !in_array($quantize, $names, true)) {
            $choices = implode(' or ', array_map(Show::value(...), $names));
            throw new ArgumentException("load: quantize must be {$choices}, not " . Show::value($quantize));
        }
        return $quantize === null ? null : self::from($quantize);
    }

    /** @param string $part such as `query` or `encoder.query` */
    public function format(string $part): ?string
    {
        $part = basename(strtr($part, '.', '/'));
        return match (true) {
            in_array($part, self::TABLES, true) => 'Q8_0',
            in_array($part, self::MATRICES, true) => $this === self::Q8 ? 'Q8_0' : 'Q4_0',
            default => null,
        };
    }

    /**
     * The formats for the reader of a file, which quantises each matrix as it comes to it.
     *
     * @param array<string, string> $names a family's table
     * @param string $base the prefix that the names in the file may lack
     * @param bool $isTransposed whether the blocks' matrices are stored transposed, and so are left to the `Loader`
     * @return array<string, string> by the ending of a tensor's name
     */
    public function formatsByEnding(array $names, string $base, bool $isTransposed): array
    {
        $formats = [];
        foreach ($isTransposed ? array_intersect_key($names, array_flip(self::TABLES)) : $names as $part => $name) {
            $endings = preg_replace('/^.*\}|^' . preg_quote($base, '/') . '/', '', explode('|', $name)) ?? [];
            $endings = array_map(static fn(string $ending): string => "{$ending}.weight", $endings);
            $formats += array_filter(array_fill_keys($endings, $this->format($part)), is_string(...));
        }
        return $formats;
    }
}
