<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Vision;

use Generator;
use SplFileInfo;
use Talario\Data\DataLoader;
use Talario\Data\ImageFolder;
use Talario\Data\Subset;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\TensorSource;
use Talario\Internal\Loading\BuiltInDataset;
use Talario\Internal\Loading\EpochSeed;
use Talario\Internal\Loading\FileList;
use Talario\Internal\Loading\ImageSamples;
use Talario\Internal\Loading\Indices;
use Talario\Internal\Loading\MapBatcher;
use Talario\Internal\Loading\Samples;
use Talario\Internal\Loading\SubsetSamples;
use Talario\Internal\Loading\TransformChain;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Tensor;

/**
 * Labelled image files for a published model, from any of the forms that `fineTune()` takes.
 *
 * @internal
 */
final class TuningImages
{
    /** A row for each image, with its label as the user wrote it. */
    public readonly Dataset $labels;

    public readonly FileList $files;

    private readonly TransformChain $transforms;

    /** A user's own order and batch size. */
    private readonly ?MapBatcher $batcher;

    public function __construct(string|SplFileInfo|Dataset|ImageFolder|Subset|DataLoader $data)
    {
        $batcher = $data instanceof DataLoader ? $data->batcher() : null;
        $this->batcher = $batcher instanceof MapBatcher ? $batcher : null;
        if ($data instanceof Dataset) {
            [$this->labels, $this->files] = [$data, new FileList('', self::paths($data))];
            $this->transforms = new TransformChain([]);
            return;
        }
        $images = self::images(match (true) {
            $data instanceof DataLoader => $this->batcher?->samples,
            $data instanceof BuiltInDataset => $data->reader(),
            default => (new ImageFolder($data, allowEmpty: true))->reader(),
        });
        $this->labels = Dataset::of(new TensorSource($images->labels, $images->labels, classes: $images->classes));
        [$this->files, $this->transforms] = [$images->files, $images->transforms];
    }

    /**
     * Batches as the model takes them. Every image is decoded once now, so that a bad one leaves the model as it was.
     *
     * @param int $batchSize with shuffling, unless the images came as a loader
     */
    public function loader(ImagePreprocessor $preprocessor, LabelEncoder $classes, int $batchSize): DataLoader
    {
        $labels = $classes->encode($this->labels)->cpu();
        $samples = new ImageSamples($this->files, $labels, $classes->names, $preprocessor->after($this->transforms));
        $dataset = new class($samples) extends BuiltInDataset {
            public function __construct(Samples $samples)
            {
                parent::__construct($samples);
            }
        };
        $workers = $this->batcher?->workers;
        EpochSeed::fixed(static fn(): int => iterator_count(
            new DataLoader($dataset, numWorkers: $workers, collateFn: count(...)),
        ));
        return $this->batcher === null
            ? new DataLoader($dataset, $batchSize, shuffle: true)
            : new DataLoader(
                $dataset,
                batchSampler: $this->batcher->order->batches,
                numWorkers: $workers,
                collateFn: $this->batcher->collate,
            );
    }

    private static function images(?Samples $samples): ImageSamples
    {
        if (!$samples instanceof SubsetSamples) {
            return $samples instanceof ImageSamples
                ? $samples
                : throw new ArgumentException('fineTune: a DataLoader or a Subset must be of an ImageFolder');
        }
        $whole = self::images($samples->whole);
        $files = new FileList($whole->files->prefix, self::names($whole->files, $samples->positions));
        return new ImageSamples(
            $files,
            $whole->labels->indexSelect(0, $samples->positions),
            $whole->classes,
            $whole->transforms,
        );
    }

    /** @return Generator<string> */
    private static function names(FileList $files, Tensor $positions): Generator
    {
        foreach (Indices::each($positions) as $index) {
            yield $files->name($index);
        }
    }

    /** @return Generator<string> */
    private static function paths(Dataset $table): Generator
    {
        $column = TextColumns::one($table, null, 'a table of images has only paths and labels');
        foreach ($table->select($column)->rows() as $at => $row) {
            yield (string) ($row[$column] ?? throw new ArgumentException("the path of image '{$at}' is missing"));
        }
    }
}
