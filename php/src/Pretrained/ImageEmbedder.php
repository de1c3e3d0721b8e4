<?php

declare(strict_types=1);

namespace Talario\Pretrained;

use SplFileInfo;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\Text\Texts;
use Talario\Internal\Pretrained\Text\Vocabulary;
use Talario\Internal\Pretrained\Vision\ClipSpace;
use Talario\Internal\Pretrained\Vision\Families\Clip;
use Talario\Internal\Pretrained\Vision\ImageFamily;
use Talario\Internal\Pretrained\Vision\ImageModel;
use Talario\Internal\Pretrained\Vision\ImagePreprocessor;
use Talario\Internal\Support\Check;
use Talario\Tensor;

/**
 * Gives each image a vector, so that similar images have similar vectors. With CLIP, texts get vectors in the same space.
 * An image is a path, an `SplFileInfo`, or the contents of a JPEG, PNG or WebP file.
 */
final class ImageEmbedder
{
    private readonly ImagePreprocessor $preprocessor;
    private readonly ImageModel $model;
    private readonly ?ClipSpace $clip;

    private function __construct(Repository $repository)
    {
        $family = Family::find($repository, ImageFamily::ALL);
        $this->preprocessor = $family->preprocessor();
        $loader = $family->loader();
        $this->model = $family->model($loader, $this->preprocessor)->eval();
        // A CLIP that was fine-tuned as a classifier has lost its text encoder.
        $this->clip =
            $family instanceof Clip && $loader->find('head') === null
                ? new ClipSpace($family, $loader, new Vocabulary($repository))
                : null;
    }

    /** @param ?string $revision a branch, a tag or a commit on the hub */
    public static function load(string $repoOrFolder, ?string $revision = null): self
    {
        return Repository::load($repoOrFolder, $revision, static fn(Repository $files): self => new self($files));
    }

    /**
     * A row for each image in a list, or a vector for one image. They are not normalised.
     *
     * @param string|SplFileInfo|iterable<int, string|SplFileInfo> $images
     */
    public function embed(string|SplFileInfo|iterable $images, int $batchSize = 32): Tensor
    {
        return is_iterable($images)
            ? $this->encode(self::listed($images, 'embed'), $batchSize)
            : $this->encode([$images], $batchSize)[0];
    }

    /**
     * The same for texts, with CLIP. A text past the model's limit is truncated.
     *
     * @param string|iterable<int, string> $texts
     */
    public function embedText(string|iterable $texts, int $batchSize = 32): Tensor
    {
        $clip = $this->clip('embedText');
        $list = is_string($texts) ? [$texts] : self::listed($texts, 'embedText');
        $rows = $list === []
            ? Tensor::zeros([0, $clip->dimensions])
            : Texts::inBatches($list, $batchSize, $clip->texts(...), $this->preprocessor->mean->device());
        return is_string($texts) ? $rows[0] : $rows;
    }

    /**
     * Zero-shot classification with CLIP: how well each label describes each image, compared with the other labels.
     *
     * @template K of array-key
     * @param iterable<K, string|SplFileInfo> $images
     * @param iterable<string> $labels
     * @param string $hypothesisTemplate a caption, with `{}` for the label
     * @return array<K, array<array-key, float>> under each image's key, the probabilities by label, the likeliest first
     */
    public function predictProba(
        iterable $images,
        iterable $labels,
        string $hypothesisTemplate = 'This is a photo of {}.',
        int $batchSize = 32,
    ): array {
        [$clip, $images] = [$this->clip('predictProba'), TaskInputs::keyed($images)];
        $labels = array_values(array_unique(Texts::expect(iterator_to_array($labels, false), 'label')));
        if ($labels === [] || !str_contains($hypothesisTemplate, '{}')) {
            throw new ArgumentException('predictProba: it needs a label or more, and a hypothesisTemplate with {}');
        }
        $captions = array_map(static fn(string $label): string => str_replace(
            '{}',
            $label,
            $hypothesisTemplate,
        ), $labels);
        $logits = $clip->logits($this->encode($images, $batchSize), $this->embedText($captions, $batchSize));
        $ranked = static function (array $chances) use ($labels): array {
            $chances = array_combine($labels, $chances);
            arsort($chances);
            return $chances;
        };
        /** @var array<K, array<array-key, float>> */
        return array_combine(array_keys($images), array_map($ranked, (array) $logits->softmax(1)->toArray()));
    }

    /** @param array<array-key, mixed> $images */
    private function encode(array $images, int $batchSize): Tensor
    {
        Check::atLeast('a batch', 1, ['batchSize' => $batchSize]);
        $run = function (array $batch): Tensor {
            $pooled = $this->model->embed($this->preprocessor->read($batch)->to($this->preprocessor->mean->device()));
            return $this->clip?->images($pooled) ?? $pooled;
        };
        $batches = $images === [] ? [[]] : array_chunk($images, max(1, $batchSize), preserve_keys: true);
        return Engine::noGrad(static fn(): Tensor => Tensor::cat(array_map($run, $batches)));
    }

    private function clip(string $method): ClipSpace
    {
        return $this->clip ?? throw new ArgumentException("{$method}: this model has no text encoder; CLIP has one");
    }

    /**
     * @param iterable<mixed, mixed> $items
     * @return list<mixed>
     */
    private static function listed(iterable $items, string $method): array
    {
        $list = TaskInputs::keyed($items);
        return array_is_list($list)
            ? $list
            : throw new ArgumentException(
                "{$method}: the inputs have keys, which the rows of a tensor cannot keep; pass their values as a list",
            );
    }
}
