<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use SplFileInfo;
use Talario\Data\DataLoader;
use Talario\Data\ImageFolder;
use Talario\Data\Subset;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\PublishedClassifier;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Vision\ImageFamily;
use Talario\Internal\Pretrained\Vision\ImageModel;
use Talario\Internal\Pretrained\Vision\ImagePreprocessor;
use Talario\Internal\Pretrained\Vision\TuningImages;
use Talario\Tensor;
use Talario\Training\History;

/**
 * Labels JPEG, PNG and WebP images with a published model. An image is a path, an `SplFileInfo`, or a file's contents.
 *
 * @extends PublishedClassifier<ImageModel>
 */
final class ImageClassifier extends PublishedClassifier
{
    /** @var ImageFamily<object> */
    private readonly ImageFamily $family;

    private readonly ImagePreprocessor $preprocessor;

    private function __construct(Repository $repository)
    {
        $this->family = Family::find($repository, ImageFamily::ALL);
        $this->preprocessor = $this->family->preprocessor();
        $loader = $this->family->loader();
        $model = $this->family->model($loader, $this->preprocessor);
        parent::__construct($repository, $loader, $model, $this->family->labels($loader->find('head')?->size(0) ?? 1));
    }

    /**
     * Trains on labelled images. If they have a class that the model lacks, it first gets a new head for their classes.
     *
     * @param string|SplFileInfo|Dataset|ImageFolder|Subset|DataLoader $data a folder with a subfolder for each class, a
     *     table of paths and labels, or an `ImageFolder` with augmentations. The images are decoded as they are needed.
     * @param float $lr the learning rate, which decays linearly to 0. A new head gets at least 0.002.
     * @param ?int $shards how many parts a batch is cut into, as for `Trainer::fit()`
     */
    public function fineTune(
        string|SplFileInfo|Dataset|ImageFolder|Subset|DataLoader $data,
        int $epochs = 3,
        int $batchSize = 16,
        float $lr = 1e-4,
        bool $freezeBody = false,
        string|SplFileInfo|Dataset|ImageFolder|Subset|DataLoader|null $validation = null,
        ?int $shards = null,
    ): History {
        if ($data instanceof DataLoader && $batchSize !== 16) {
            throw new ArgumentException('fineTune: a DataLoader has its own batchSize');
        }
        [$train, $held] = [new TuningImages($data), $validation === null ? null : new TuningImages($validation)];
        $prepare = function (Dataset $labels, LabelEncoder $classes) use ($train, $held, $batchSize): DataLoader {
            $images = $held !== null && $labels === $held->labels ? $held : $train;
            return $images->loader($this->preprocessor, $classes, $batchSize);
        };
        return $this->tune($train->labels, $held?->labels, $prepare, $epochs, $batchSize, $lr, $freezeBody, $shards);
    }

    /** Labelled images as `module()` takes them, all in memory, with each label as its position in `classes()`. */
    public function dataset(string|SplFileInfo|Dataset $data): Dataset
    {
        $images = new TuningImages($data);
        $paths = array_map($images->files->path(...), array_keys(array_fill(0, count($images->files), null)));
        $positions = $this->labels->encode($images->labels)->to('cpu');
        return Dataset::fromTensors($this->preprocessor->read($paths), $positions);
    }

    #[Override]
    protected static function of(Repository $repository): static
    {
        return new self($repository);
    }

    #[Override]
    protected function run(array $inputs, int $batchSize): Tensor
    {
        $device = $this->preprocessor->mean->device();
        $run = fn(array $batch): Tensor => Hooks::call($this->model, $this->preprocessor->read($batch)->to($device));
        return Tensor::cat(array_map($run, array_chunk($inputs, max(1, $batchSize), preserve_keys: true)));
    }

    #[Override]
    protected function labelSettings(LabelEncoder $labels): array
    {
        return $this->family->labelSettings($labels);
    }
}
