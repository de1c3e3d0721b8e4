<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use Override;
use SplFileInfo;
use Talario\Dataset;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Modules\Hooks;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\PublishedClassifier;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Internal\Pretrained\Vision\ImageFamily;
use Talario\Internal\Pretrained\Vision\ImageFolder;
use Talario\Internal\Pretrained\Vision\ImageModel;
use Talario\Internal\Pretrained\Vision\ImagePreprocessor;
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
     * @param string|SplFileInfo|Dataset $data a folder with a subfolder for each class, or a table of paths and labels
     * @param float $lr the learning rate, which decays linearly to 0. A new head gets at least 0.002.
     */
    public function fineTune(
        string|SplFileInfo|Dataset $data,
        int $epochs = 3,
        int $batchSize = 16,
        float $lr = 1e-4,
        bool $freezeBody = false,
        string|SplFileInfo|Dataset|null $validation = null,
    ): History {
        $validation = $validation === null ? null : self::table($validation);
        return $this->tune(self::table($data), $validation, $this->decoded(...), $epochs, $batchSize, $lr, $freezeBody);
    }

    /** Labelled images as `module()` takes them, with each label as its position in `classes()`. */
    public function dataset(string|SplFileInfo|Dataset $data): Dataset
    {
        return $this->decoded(self::table($data), $this->labels);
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

    private function decoded(Dataset $table, LabelEncoder $labels): Dataset
    {
        $column = TextColumns::one($table, null, 'a table of images has only paths and labels');
        $positions = $labels->encode($table)->to('cpu');
        return Dataset::fromTensors($this->preprocessor->read($table->column($column)), $positions);
    }

    private static function table(string|SplFileInfo|Dataset $data): Dataset
    {
        return $data instanceof Dataset ? $data : ImageFolder::table((string) $data);
    }
}
