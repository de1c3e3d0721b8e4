<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\FrameSource;
use Talario\Internal\Encodings;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Standardises columns for a model that works in float32: `(cell - offset - centre) / scale`.
 *
 * A column has an offset only if its mean is far larger than its spread, as with timestamps. It is subtracted in
 * float64, since float32 would round that column's differences away.
 *
 * @internal
 */
final class Scaling
{
    /** A column gets an offset if its mean is more than this many standard deviations from 0. */
    private const FAR = 16;

    /** @param array<int, float> $offsets by position among a row's numbers */
    public function __construct(
        public readonly ?Tensor $centres,
        public readonly Tensor $scales,
        public readonly array $offsets = [],
    ) {}

    /** @param bool $centred false for a model that has no intercept to absorb a shift */
    public static function fit(Dataset $data, bool $centred = true): self
    {
        $offsets = $centred ? self::offsets($data) : [];
        [$centres, $scales] = self::shifted($data, $offsets)->centresAndScales();
        return new self($centred ? $centres : null, $scales, $offsets);
    }

    public static function fromSaved(Saved $saved): self
    {
        $offsets = $saved->has('offsets') ? $saved->like('offsets', []) : [];
        /** @var array<int, float> $offsets */
        $offsets = array_combine(array_keys($offsets), TypeCheck::floats($offsets, 'offsets'));
        return new self($saved->has('centres') ? $saved->tensor('centres') : null, $saved->tensor('scales'), $offsets);
    }

    /** @return array<string, mixed> */
    public function toSaved(): array
    {
        return ['centres' => $this->centres, 'scales' => $this->scales, 'offsets' => $this->offsets];
    }

    public function apply(Dataset $data): Matrix
    {
        return self::shifted($data, $this->offsets)->rescaled($this->centres, $this->scales);
    }

    /** @return array<int, float> */
    private static function offsets(Dataset $data): array
    {
        if (Features::areFloat32($data)) {
            return [];
        }
        [$table, $offsets] = [Features::table($data), []];
        foreach (self::numberColumns($table) as $position => $name) {
            [$mean, $std] = Statistics::moments($table, $name);
            // A column of zeros and ones has this variance. It gets no offset, so that it is still recognised as one.
            $isIndicator = abs($std ** 2 - ($mean * (1 - $mean))) <= (1e-6 * ($std ** 2));
            if ($std > 0 && abs($mean) > (self::FAR * $std) && !$isIndicator) {
                $offsets[$position] = $mean;
            }
        }
        return $offsets;
    }

    /** @param array<int, float> $offsets */
    private static function shifted(Dataset $data, array $offsets): Matrix
    {
        if ($offsets === []) {
            return Matrix::of($data);
        }
        $table = Features::table($data);
        [$names, $steps] = [self::numberColumns($table), []];
        foreach ($offsets as $position => $offset) {
            $name = $names[$position] ?? throw new ArgumentException("the model needs a number in column {$position}");
            $steps[$name] = [$offset, 1.0, 0.0];
        }
        return Matrix::of(Dataset::of(new FrameSource(Encodings::rescale($table, $steps), null)));
    }

    /** @return array<int, string> the names of the int, float and bool columns, by position among a row's numbers */
    private static function numberColumns(Handle $table): array
    {
        [$position, $names] = [0, []];
        foreach (Frames::schema($table) as $name => $type) {
            if (in_array($type, ['int', 'float', 'bool'], strict: true)) {
                $names[$position] = (string) $name;
            }
            $position += $type === 'sparse' ? Frames::width(Frames::select($table, [$name])) : 1;
        }
        return $names;
    }
}
