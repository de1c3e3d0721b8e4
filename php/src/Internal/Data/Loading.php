<?php

declare(strict_types=1);

namespace Talario\Internal\Data;

use SplFileInfo;
use Talario\Dataset;
use Talario\Exception\FileException;
use Talario\Exception\ShapeException;
use Talario\Internal\Handle;
use Talario\Internal\Native;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * The ways to make a dataset.
 *
 * @internal
 */
trait Loading
{
    /**
     * Reads a table from CSV, JSON, xlsx, ods, Parquet or NPY. Whatever is not given is worked out from the file.
     *
     * @param ?string $label the column to predict
     * @param ?string $decimal '.' or ','
     * @param array<array-key, string> $types by column: 'float', 'int', 'bool', 'date' or 'string'
     * @param ?string $dateFormat in the letters of `date()`, such as 'd/m/Y'
     * @param list<float|int|string> $missing more ways to write a missing cell, such as 'Unknown' or -999
     * @param ?int $yearsFrom the earliest year that two digits stand for
     * @param int|string|null $sheet of a workbook that has several: its name, or its position from 0
     */
    public static function load(
        string|SplFileInfo $path,
        ?string $label = null,
        ?string $delimiter = null,
        ?string $decimal = null,
        ?string $encoding = null,
        ?bool $header = null,
        array $types = [],
        ?string $dateFormat = null,
        array $missing = [],
        ?int $yearsFrom = null,
        int|string|null $sheet = null,
    ): Dataset {
        $frame = Tables::read(
            (string) $path,
            $types,
            $decimal,
            $dateFormat,
            $missing,
            $yearsFrom,
            $label,
            $delimiter,
            $encoding,
            $header,
            $sheet,
        );
        return Dataset::of(new FrameSource($frame, $label));
    }

    /**
     * Like `load`, but a file that has only numbers goes straight to float32 tensors on the default device.
     *
     * @param array<array-key, string> $types
     * @param list<float|int|string> $missing
     */
    public static function fromCsv(
        string|SplFileInfo $path,
        ?string $label = null,
        ?string $delimiter = null,
        ?string $decimal = null,
        ?string $encoding = null,
        ?bool $header = null,
        array $types = [],
        ?string $dateFormat = null,
        array $missing = [],
        ?int $yearsFrom = null,
        int|string|null $sheet = null,
    ): Dataset {
        $table = Tables::readNumbers(
            (string) $path,
            $types,
            $decimal,
            $dateFormat,
            $missing,
            $yearsFrom,
            $label,
            $delimiter,
            $encoding,
            $header,
            $sheet,
        );
        return Dataset::of(
            $table instanceof Handle
                ? new FrameSource($table, $label)
                : new TensorSource($table[1], $table[2], $table[0], $label ?? '', provenance: $table[3]),
        );
    }

    /**
     * A table of arrays or objects, such as a PDO statement's. Strings are read as the cells of a CSV file are.
     *
     * @param iterable<mixed> $rows
     * @param array<array-key, string> $types
     * @param list<float|int|string> $missing
     */
    public static function fromRows(
        iterable $rows,
        ?string $label = null,
        array $types = [],
        ?string $decimal = null,
        ?string $dateFormat = null,
        array $missing = [],
        ?int $yearsFrom = null,
    ): Dataset {
        $builder = RowReader::read($rows, Tables::begin($types, $decimal, $dateFormat, $missing, $yearsFrom, $label));
        return Dataset::of(new FrameSource(Tables::finish($builder), $label));
    }

    /** A dataset of the rows of these tensors. They are not copied or moved. */
    public static function fromTensors(Tensor $samples, ?Tensor $labels = null): Dataset
    {
        if ($samples->dim() === 0 || $labels?->dim() === 0) {
            throw new ShapeException('fromTensors: a tensor of shape [] has no rows');
        }
        if ($labels !== null && count($labels) !== count($samples)) {
            throw new ShapeException(sprintf(
                'fromTensors: there are %d samples but %d labels',
                count($samples),
                count($labels),
            ));
        }
        return Dataset::of(new TensorSource($samples, $labels));
    }

    /** Reads files in the format of MNIST, plain or gzipped, onto the default device. Integer labels become int64. */
    public static function fromIdx(string $imagesPath, ?string $labelsPath = null): Dataset
    {
        $images = Native::readIdx($imagesPath);
        if ($labelsPath === null) {
            return self::fromTensors($images);
        }
        $labels = Native::readIdx($labelsPath);
        if ($images->dim() < $labels->dim() || $labels->dim() === 0 || count($images) !== count($labels)) {
            throw new FileException(sprintf(
                'fromIdx: the images in %s have shape [%s], which does not go with the labels in %s, of shape [%s]',
                $imagesPath,
                implode(', ', $images->shape()),
                $labelsPath,
                implode(', ', $labels->shape()),
            ));
        }
        return self::fromTensors($images, $labels->isFloatingPoint() ? $labels : $labels->long());
    }

    /** Reads arrays of any shape that NumPy saved, onto the default device. */
    public static function fromNpy(string $samplesPath, ?string $labelsPath = null): Dataset
    {
        return self::fromTensors(
            Tables::readNpy($samplesPath),
            $labelsPath === null ? null : Tables::readNpy($labelsPath),
        );
    }
}
