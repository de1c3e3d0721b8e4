//! Generates an op's public functions and its registry entry from its definition.

use heck::{ToLowerCamelCase, ToShoutySnakeCase};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Expr, ExprLit, Ident, ImplItem, ItemImpl, Lifetime, Lit, Result, ReturnType, Type, TypeReference,
    Visibility, parse_quote,
};

use crate::definition::{Definition, Options, Parameter};

/// One public form of an op: the op itself, its in-place form, or its function on `Functional`.
#[derive(Clone)]
struct Entry {
    owner: Type,
    name: Ident,
    /// Its name in PHP and in errors.
    label: String,
    is_public: bool,
    docs: Vec<Attribute>,
    is_method: bool,
    parameters: Vec<Parameter>,
    output: ReturnType,
    /// Computes it from `self` and the parameters.
    body: TokenStream,
}

pub fn block(mut block: ItemImpl) -> Result<TokenStream> {
    let owner = (*block.self_ty).clone();
    let (mut functions, mut table) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        if !Definition::is_op(function) {
            continue;
        }
        let definition = Definition::parse(function.clone())?;
        let hidden = format_ident!("define_{}", function.sig.ident);
        for entry in entries(&definition, &owner, &hidden) {
            functions.push(entry.functions());
            table.extend((!definition.options.rust_only).then(|| entry.table_row(&definition)));
        }
        *function = definition.function;
        (function.sig.ident, function.vis) = (hidden, Visibility::Inherited);
        function.attrs.push(parse_quote!(#[allow(clippy::too_many_arguments)]));
    }
    let table_name = format_ident!("{}_OPS", owner.to_token_stream().to_string().to_shouty_snake_case());
    Ok(quote! {
        #block
        #(#functions)*
        pub(crate) const #table_name: &[crate::registry::Op] = &[#(#table),*];
    })
}

fn entries(definition: &Definition, owner: &Type, hidden: &Ident) -> Vec<Entry> {
    let Definition { options, docs, parameters, function } = definition;
    let (name, is_method) = (&function.sig.ident, function.sig.receiver().is_some());
    let (receiver, names): (_, Vec<_>) =
        (is_method.then(|| quote!(self,)), parameters.iter().map(|parameter| &parameter.name).collect());
    let plain = Entry {
        owner: owner.clone(),
        name: name.clone(),
        label: options.php_only.as_ref().map_or_else(|| camel_case(name), syn::LitStr::value),
        is_public: options.php_only.is_none(),
        docs: docs.clone(),
        is_method,
        parameters: parameters.clone(),
        output: function.sig.output.clone(),
        body: quote!(Self::#hidden(#receiver #(#names),*)),
    };
    let mut entries = vec![plain.clone()];
    if options.in_place {
        let doc = format!(" `{}`, written back to this tensor.", camel_case(name));
        entries.push(Entry {
            name: format_ident!("{}_", name),
            label: format!("{}_", plain.label),
            docs: vec![parse_quote!(#[doc = #doc])],
            output: parse_quote!(-> talario_core::Result<()>),
            body: quote!(self.update_in_place(|this| Self::#hidden(this, #(#names),*))),
            ..plain.clone()
        });
    }
    if options.functional {
        let input = Parameter { name: format_ident!("input"), ty: parse_quote!(&#owner), default: None };
        entries.push(Entry {
            owner: parse_quote!(crate::Functional),
            is_method: false,
            parameters: std::iter::once(input).chain(parameters.iter().cloned()).collect(),
            body: quote!(#owner::#hidden(input, #(#names),*)),
            ..plain
        });
    }
    entries
}

impl Entry {
    /// The name of the function that takes every parameter.
    fn full_name(&self) -> Ident {
        if self.parameters.iter().all(|parameter| parameter.default.is_none()) {
            return self.name.clone();
        }
        match self.name.to_string().strip_suffix('_') {
            Some(stem) => format_ident!("{stem}_with_"),
            None => format_ident!("{}_with", self.name),
        }
    }

    fn functions(&self) -> TokenStream {
        let Self { owner, name, label, docs, parameters, output, body, .. } = self;
        let (full_name, visibility) = (self.full_name(), self.is_public.then(|| quote!(pub)));
        let receiver = self.is_method.then(|| quote!(&self,));
        let declared = parameters.iter().map(declaration);
        let conversions = parameters
            .iter()
            .filter(|parameter| converts(&parameter.ty))
            .map(|Parameter { name, ty, .. }| quote!(let #name: #ty = #name.into();));
        let lints = quote!(#[allow(clippy::too_many_arguments, clippy::extra_unused_lifetimes, clippy::should_implement_trait)]);

        let short = (self.is_public && full_name != *name).then(|| {
            let declared = parameters.iter().filter(|parameter| parameter.default.is_none()).map(declaration);
            let this = self.is_method.then(|| quote!(self,));
            let arguments = parameters.iter().map(|Parameter { name, ty, default }| match default {
                Some(default) => {
                    let (value, label) = (value(default), camel_case(name));
                    quote!(<#ty as crate::registry::Argument>::from_value(#value, #label)?)
                }
                None => quote!(#name),
            });
            let defaults = parameters.iter().filter_map(|parameter| {
                let default = parameter.default.as_ref()?.to_token_stream().to_string().replace("- ", "-");
                Some(format!("`{} = {default}`", parameter.name))
            });
            let doc = format!(" This is [`Self::{full_name}`] with {}.", defaults.collect::<Vec<_>>().join(", "));
            quote! {
                #(#docs)*
                #[doc = ""]
                #[doc = #doc]
                #lints
                pub fn #name<'a>(#receiver #(#declared),*) #output {
                    Self::#full_name(#this #(#arguments),*)
                }
            }
        });
        quote! {
            impl #owner {
                #short

                #(#docs)*
                #lints
                #visibility fn #full_name<'a>(#receiver #(#declared),*) #output {
                    #(#conversions)*
                    crate::registry::label(#label, || #body)
                }
            }
        }
    }

    fn table_row(&self, definition: &Definition) -> TokenStream {
        let (Self { owner, is_method, label, .. }, full_name) = (self, self.full_name());
        let class = owner.to_token_stream().to_string().rsplit(' ').next().map(str::to_owned);
        let doc_lines = self.docs.iter().filter_map(|doc| Some(&doc.meta.require_name_value().ok()?.value));
        let receiver =
            is_method.then(|| Parameter { name: format_ident!("self"), ty: parse_quote!(&#owner), default: None });
        let all: Vec<_> = receiver.iter().chain(&self.parameters).collect();
        let parameters = all.iter().map(|Parameter { name, ty, default }| {
            let (label, default) =
                (camel_case(name), default.as_ref().map(value).map_or(quote!(None), |value| quote!(Some(#value))));
            quote!(crate::registry::Parameter::new::<#ty>(#label, #default))
        });
        let arguments = all.iter().enumerate().map(|(at, Parameter { name, ty, .. })| {
            let name = camel_case(name);
            quote!(<#ty as crate::registry::Argument>::from_value(values[#at], #name).map_err(|error| error.in_op(#label))?)
        });
        let ReturnType::Type(_, output) = &self.output else { return quote!(compile_error!("an op returns a Result")) };
        let Options { samples, not_differentiable, variadic, .. } = &definition.options;
        quote! {
            crate::registry::Op {
                class: #class,
                name: #label,
                doc: concat!(#(#doc_lines),*),
                is_method: #is_method,
                parameters: &[#(#parameters),*],
                variadic: #variadic,
                returns: <<#output as crate::registry::Fallible>::Success as crate::registry::Outcome>::RETURNS,
                differentiable: !#not_differentiable,
                samples: &[#(#samples),*],
                call: |values| #owner::#full_name(#(#arguments),*).map(crate::registry::Outcome::erase),
            }
        }
    }
}

/// PHP's name for something. PyTorch's trailing underscore stays.
fn camel_case(name: &Ident) -> String {
    let name = name.unraw().to_string();
    name.to_lower_camel_case() + if name.ends_with('_') { "_" } else { "" }
}

/// Whether callers may pass anything that converts to this type.
fn converts(ty: &Type) -> bool {
    let name = ty.to_token_stream().to_string();
    ["Option", "Operand", "Scalar", "Ints", "Sizes", "PerAxis", "Padding"].iter().any(|start| name.starts_with(start))
}

fn declaration(Parameter { name, ty, .. }: &Parameter) -> TokenStream {
    /// `impl Trait` does not allow elided lifetimes.
    struct NameLifetimes;

    impl VisitMut for NameLifetimes {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = parse_quote!('a);
        }

        fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
            reference.lifetime = Some(parse_quote!('a));
            visit_mut::visit_type_reference_mut(self, reference);
        }
    }

    if !converts(ty) {
        return quote!(#name: #ty);
    }
    let mut ty = ty.clone();
    NameLifetimes.visit_type_mut(&mut ty);
    quote!(#name: impl Into<#ty>)
}

/// A default as a `Value`.
fn value(default: &Expr) -> TokenStream {
    let unsigned = if let Expr::Unary(negated) = default { &*negated.expr } else { default };
    let scalar = |variant| quote!(crate::registry::Value::Scalar(talario_core::Scalar::#variant(#default)));
    match unsigned {
        Expr::Lit(ExprLit { lit: Lit::Bool(_), .. }) => scalar(quote!(Bool)),
        Expr::Lit(ExprLit { lit: Lit::Int(_), .. }) => scalar(quote!(Int)),
        Expr::Lit(ExprLit { lit: Lit::Float(_), .. }) => scalar(quote!(Float)),
        Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => quote!(crate::registry::Value::Text(#default)),
        _ => quote!(crate::registry::Value::#default),
    }
}
