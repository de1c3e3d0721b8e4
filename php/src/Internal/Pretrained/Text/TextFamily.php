<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Text\Families\Bart;
use Talario\Internal\Pretrained\Text\Families\Bert;
use Talario\Internal\Pretrained\Text\Families\DistilBert;
use Talario\Internal\Pretrained\Text\Families\Gemma3;
use Talario\Internal\Pretrained\Text\Families\Gpt2;
use Talario\Internal\Pretrained\Text\Families\Llama;
use Talario\Internal\Pretrained\Text\Families\Mistral;
use Talario\Internal\Pretrained\Text\Families\ModernBert;
use Talario\Internal\Pretrained\Text\Families\MpNet;
use Talario\Internal\Pretrained\Text\Families\Qwen2;
use Talario\Internal\Pretrained\Text\Families\Qwen3;
use Talario\Internal\Pretrained\Text\Families\Roberta;
use Talario\Internal\Pretrained\Text\Families\T5;
use Talario\Internal\Pretrained\Text\Families\XlmRoberta;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;

/**
 * A family of transformers for text. The lists say which families each task takes, by `model_type`.
 *
 * @internal
 * @extends Family<TransformerSpec>
 */
abstract class TextFamily extends Family
{
    /** These classify tokens, and do all that the next two lists do. */
    public const ENCODERS = [
        'bert' => Bert::class,
        'distilbert' => DistilBert::class,
        'modernbert' => ModernBert::class,
        'mpnet' => MpNet::class,
        'roberta' => Roberta::class,
        'xlm-roberta' => XlmRoberta::class,
    ];

    /** @var array<string, class-string<self>> T5 embeds with its encoder alone. */
    public const EMBEDDERS = [...self::ENCODERS, 't5' => T5::class];

    /** @var array<string, class-string<self>> These classify texts and pairs of texts, and find answers. */
    public const CLASSIFIERS = [...self::ENCODERS, 'bart' => Bart::class];

    public const GENERATORS = [
        'bart' => Bart::class,
        'gemma3' => Gemma3::class,
        'gemma3_text' => Gemma3::class,
        'gpt2' => Gpt2::class,
        'llama' => Llama::class,
        'mistral' => Mistral::class,
        'qwen2' => Qwen2::class,
        'qwen3' => Qwen3::class,
        't5' => T5::class,
    ];

    /** @return array<string, int> what applies if there is no generation_config.json, and config.json is silent */
    public function generationDefaults(): array
    {
        return [];
    }

    /** Whether the model was published with the head of a task, such as `TokenClassification`. */
    public function hasHead(string $task): bool
    {
        $isForTask = static fn(string $class): bool => str_ends_with($class, "For{$task}");
        return array_filter($this->repository->config()->each('architectures', ''), $isForTask) !== [];
    }

    /** Refuses a model that was published without the head of a task. */
    public function expectHead(string $task): void
    {
        if (!$this->hasHead($task)) {
            $given = Show::value($this->repository->config()->items('architectures'));
            throw new FileException(
                'it is not a ' . static::ARCHITECTURE . "For{$task}; its architectures are {$given}",
            );
        }
    }

    /**
     * The layers that have no sliding window.
     *
     * @param Closure(int): bool $isGlobal decides, if the config has no `layer_types`
     * @return list<int>
     */
    protected static function globalLayers(Config $config, Closure $isGlobal): array
    {
        [$layers, $types] = [$config->size('num_hidden_layers'), $config->part('layer_types')];
        Check::between('config.json', 1, Check::MAX_LAYERS, ['num_hidden_layers' => $layers]);
        $isListed = static fn(int $layer): bool => $types->choice((string) $layer, [
            'full_attention' => true,
            'sliding_attention' => false,
        ]);
        return array_values(array_filter(range(0, $layers - 1), $config->has('layer_types') ? $isListed : $isGlobal));
    }
}
