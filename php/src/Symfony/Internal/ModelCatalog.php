<?php

declare(strict_types=1);

namespace Talario\Symfony\Internal;

use Symfony\AI\Platform\Capability;
use Symfony\AI\Platform\Model;
use Symfony\AI\Platform\ModelCatalog\AbstractModelCatalog;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\Options;
use Talario\Internal\Bridge\PretrainedModel;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\TypeCheck;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Transcriber;

/**
 * The configured models. The SDK's listeners go by a model's capabilities, so each has only those of its class.
 *
 * @internal
 */
final class ModelCatalog extends AbstractModelCatalog
{
    private const CAPABILITIES = [
        TextGenerator::class => [
            Capability::INPUT_MESSAGES,
            Capability::OUTPUT_TEXT,
            Capability::OUTPUT_STREAMING,
            Capability::OUTPUT_STRUCTURED,
            Capability::TOOL_CALLING,
            Capability::THINKING,
        ],
        Embedder::class => [Capability::INPUT_TEXT, Capability::EMBEDDINGS],
        Reranker::class => [Capability::INPUT_MULTIPLE, Capability::RERANKING],
        Transcriber::class => [Capability::INPUT_AUDIO, Capability::OUTPUT_TEXT, Capability::SPEECH_TO_TEXT],
    ];

    /** @var array<array-key, PretrainedModel> */
    private array $entries = [];

    /** @param array<array-key, mixed> $models */
    public function __construct(array $models)
    {
        $this->models = [];
        /** @var list<string> $classes */
        $classes = array_keys(self::CAPABILITIES);
        foreach (array_keys($models) as $name) {
            $subject = "the model '{$name}'";
            $settings = Options::strings(
                TypeCheck::like($models[$name], [], $subject),
                PretrainedModel::KEYS,
                $subject,
            );
            $entry = PretrainedModel::of((string) $name, $settings, $subject);
            Check::oneOf($subject, 'class', $entry->class, $classes);
            $this->entries[$name] = $entry;
            $this->models[$entry->name] = [
                'class' => Model::class,
                'capabilities' => self::CAPABILITIES[$entry->class],
            ];
        }
    }

    /** Null for another provider's model. */
    public function classOf(string $name): ?string
    {
        return ($this->entries[$name] ?? null)?->class;
    }

    public function load(string $name): object
    {
        return ($this->entries[$name] ?? throw new ArgumentException("there is no model '{$name}'"))->load();
    }
}
